; The heap's parts: lists, bins and blocks.

declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.umax.i64(i64, i64)
declare ptr @llvm.ptrmask.p0.i64(ptr, i64)

; *%at += %amount
define i64 @rt.add(ptr %at, i64 %amount) {
  %old = load i64, ptr %at
  %new = add i64 %old, %amount
  store i64 %new, ptr %at
  ret i64 %new
}

define void @rt.list.add(ptr %list, ptr %block) {
  %next = load ptr, ptr %list
  store ptr %next, ptr %block
  store ptr %block, ptr %list
  %link.at = getelementptr %rt.Block, ptr %block, i64 0, i32 1
  store ptr %list, ptr %link.at
  %last = icmp eq ptr %next, null
  br i1 %last, label %done, label %relink
relink:
  %next.link.at = getelementptr %rt.Block, ptr %next, i64 0, i32 1
  store ptr %block, ptr %next.link.at
  br label %done
done:
  ret void
}

define void @rt.list.remove(ptr %block) {
  %next = load ptr, ptr %block
  %link.at = getelementptr %rt.Block, ptr %block, i64 0, i32 1
  %link = load ptr, ptr %link.at
  store ptr %next, ptr %link
  %last = icmp eq ptr %next, null
  br i1 %last, label %done, label %relink
relink:
  %next.link.at = getelementptr %rt.Block, ptr %next, i64 0, i32 1
  store ptr %link, ptr %next.link.at
  br label %done
done:
  ret void
}

define void @rt.bins.add(ptr %heap, ptr %block, i64 %size) {
  call void @rt.block.resize(ptr %block, i64 %size)
  %free.at = getelementptr %rt.Block, ptr %block, i64 0, i32 4
  store i1 true, ptr %free.at
  %zeros = call i64 @llvm.ctlz.i64(i64 %size, i1 true)
  %index = xor i64 %zeros, 63
  %bin = getelementptr %rt.Heap, ptr %heap, i64 0, i32 8, i64 %index
  call void @rt.list.add(ptr %bin, ptr %block)
  ret void
}

; If a block is free, takes it from its bin and returns its size. Otherwise returns 0.
define i64 @rt.bins.claim(ptr %block) {
  %free.at = getelementptr %rt.Block, ptr %block, i64 0, i32 4
  %free = load i1, ptr %free.at
  br i1 %free, label %claim, label %leave
claim:
  call void @rt.list.remove(ptr %block)
  %size.at = getelementptr %rt.Block, ptr %block, i64 0, i32 2
  %size = load i64, ptr %size.at
  ret i64 %size
leave:
  ret i64 0
}

; The newest block of at least %need bytes in the lowest bin that has one, or null.
; Only the first bin has blocks that are too small, and 32 of them are tried.
define ptr @rt.bins.find(ptr %heap, i64 %need) {
start:
  %zeros = call i64 @llvm.ctlz.i64(i64 %need, i1 true)
  %lowest = xor i64 %zeros, 63
  br label %bins
bins:
  %index = phi i64 [%lowest, %start], [%index.next, %bin.done]
  %bin = getelementptr %rt.Heap, ptr %heap, i64 0, i32 8, i64 %index
  br label %blocks
blocks:
  %link = phi ptr [%bin, %bins], [%block, %small]
  %tries = phi i64 [1, %bins], [%tries.next, %small]
  %block = load ptr, ptr %link
  %end = icmp eq ptr %block, null
  br i1 %end, label %bin.done, label %measure
measure:
  %size.at = getelementptr %rt.Block, ptr %block, i64 0, i32 2
  %size = load i64, ptr %size.at
  %fits = icmp uge i64 %size, %need
  br i1 %fits, label %found, label %small
small:
  %tries.next = add i64 %tries, 1
  %enough = icmp eq i64 %tries, 32
  br i1 %enough, label %bin.done, label %blocks
bin.done:
  %index.next = add i64 %index, 1
  %more = icmp ult i64 %index.next, 64
  br i1 %more, label %bins, label %none
found:
  ret ptr %block
none:
  ret ptr null
}

define void @rt.block.resize(ptr %block, i64 %size) {
  %size.at = getelementptr %rt.Block, ptr %block, i64 0, i32 2
  store i64 %size, ptr %size.at
  %after = getelementptr i8, ptr %block, i64 %size
  %before.at = getelementptr %rt.Block, ptr %after, i64 0, i32 3
  store i64 %size, ptr %before.at
  ret void
}
