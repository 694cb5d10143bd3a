; The heap's memory: taken from the system in chunks, and given back when it lies idle.

declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @munmap(ptr, i64)
declare i32 @madvise(ptr, i64, i32)
declare i64 @llvm.usub.sat.i64(i64, i64)

; Private pages of zeros that can be read and written, or null.
define ptr @rt.map(i64 %bytes) {
  %pages = call ptr @mmap(ptr null, i64 %bytes, i32 3, i32 u0x22, i32 -1, i64 0)
  %failed = icmp eq ptr %pages, inttoptr (i64 -1 to ptr)
  %result = select i1 %failed, ptr null, ptr %pages
  ret ptr %result
}

; A new chunk, as one block. Pages cost nothing until they are touched, so it is made large.
define ptr @rt.heap.grow(ptr %heap, i64 %need) {
start:
  %mapped.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 3
  %mapped = load i64, ptr %mapped.at
  call void @rt.heap.trim(ptr %heap, i1 false)
  %least = add i64 %need, 64
  %doubling = call i64 @llvm.umax.i64(i64 %mapped, i64 u0x10000000)
  %ample = add i64 %least, %doubling
  br label %map
map:
  %bytes = phi i64 [%ample, %start], [%least, %retry]
  %chunk = call ptr @rt.map(i64 %bytes)
  %failed = icmp eq ptr %chunk, null
  br i1 %failed, label %retry, label %made
retry:
  %last = icmp eq i64 %bytes, %least
  br i1 %last, label %done, label %map
made:
  call i64 @rt.add(ptr %mapped.at, i64 %bytes)
  ; Huge pages miss the TLB less. The first 2 MiB go without, so that a small model stays small.
  %later = getelementptr i8, ptr %chunk, i64 u0x200000
  %later.bytes = call i64 @llvm.usub.sat.i64(i64 %bytes, i64 u0x200000)
  call i32 @madvise(ptr %later, i64 %later.bytes, i32 14)  ; MADV_HUGEPAGE
  %size = sub i64 %bytes, 64
  call void @rt.block.resize(ptr %chunk, i64 %size)
  br label %done
done:
  ret ptr %chunk
}

; Every 16 calls, gives memory back if they used under a quarter of what earlier ones did.
define void @rt.heap.end_call(ptr %heap) {
  %calls.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 7
  %calls = call i64 @rt.add(ptr %calls.at, i64 1)
  %phase = and i64 %calls, 15
  %due = icmp eq i64 %phase, 0
  br i1 %due, label %compare, label %done
compare:
  %recent.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 5
  %recent = load i64, ptr %recent.at
  store i64 0, ptr %recent.at
  %peak.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 6
  %peak = load i64, ptr %peak.at
  %most = call i64 @llvm.umax.i64(i64 %peak, i64 %recent)
  store i64 %most, ptr %peak.at
  %fourfold = shl i64 %recent, 2
  %allowed = add i64 %fourfold, u0x1000000
  %wasteful = icmp ugt i64 %peak, %allowed
  br i1 %wasteful, label %trim, label %done
trim:
  store i64 %recent, ptr %peak.at
  call void @rt.heap.trim(ptr %heap, i1 true)
  br label %done
done:
  ret void
}

; Unmaps the chunks that are wholly free. With %holes, other free blocks lose their pages too.
define void @rt.heap.trim(ptr %heap, i1 %holes) {
start:
  br label %bins
bins:
  %index = phi i64 [6, %start], [%index.next, %bin.done]
  %bin = getelementptr %rt.Heap, ptr %heap, i64 0, i32 8, i64 %index
  %first = load ptr, ptr %bin
  br label %blocks
blocks:
  %block = phi ptr [%first, %bins], [%next, %visit]
  %end = icmp eq ptr %block, null
  br i1 %end, label %bin.done, label %visit
visit:
  %next = load ptr, ptr %block
  call void @rt.block.trim(ptr %heap, ptr %block, i1 %holes)
  br label %blocks
bin.done:
  %index.next = add i64 %index, 1
  %more = icmp ult i64 %index.next, 64
  br i1 %more, label %bins, label %done
done:
  ret void
}

; Unmaps a free block that is a whole chunk. With %holes, any other gives up its pages.
define void @rt.block.trim(ptr %heap, ptr %block, i1 %holes) {
  %size.at = getelementptr %rt.Block, ptr %block, i64 0, i32 2
  %size = load i64, ptr %size.at
  %before.at = getelementptr %rt.Block, ptr %block, i64 0, i32 3
  %before.size = load i64, ptr %before.at
  %after = getelementptr i8, ptr %block, i64 %size
  %after.size.at = getelementptr %rt.Block, ptr %after, i64 0, i32 2
  %after.size = load i64, ptr %after.size.at
  %neighbours = or i64 %before.size, %after.size
  %whole = icmp eq i64 %neighbours, 0
  br i1 %whole, label %unmap, label %hole
unmap:
  call void @rt.list.remove(ptr %block)
  %bytes = add i64 %size, 64
  %less = sub i64 0, %bytes
  %mapped.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 3
  call i64 @rt.add(ptr %mapped.at, i64 %less)
  call i32 @munmap(ptr %block, i64 %bytes)
  ret void
hole:
  %large = icmp uge i64 %size, u0x30000
  %wanted = and i1 %holes, %large
  br i1 %wanted, label %discard, label %done
discard:
  ; 64 KiB is a multiple of every page size.
  %inside = getelementptr i8, ptr %block, i64 u0x10000
  %pages = call ptr @llvm.ptrmask.p0.i64(ptr %inside, i64 -65536)
  %rest = sub i64 %size, u0x10000
  %length = and i64 %rest, -65536
  call i32 @madvise(ptr %pages, i64 %length, i32 4)  ; MADV_DONTNEED
  br label %done
done:
  ret void
}
