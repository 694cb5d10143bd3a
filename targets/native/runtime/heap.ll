; The heap. Chunks from mmap are cut into blocks, and a freed block joins its free neighbours.
; Free blocks wait in bins by the logarithm of their size, the newest first, so a call that repeats
; touches the pages of the last one. Outputs are blocks too, and may outlive the session.

; The 64 bytes before a block's data. A chunk ends with a header of size 0 that is never free.
%rt.Block = type {
  ptr,  ; 0: the next in its list, which is a bin or the blocks of a call
  ptr,  ; 1: the pointer that points to it in that list
  i64,  ; 2: its size, with the header
  i64,  ; 3: the size of the block before it, or 0 at the start of a chunk
  i1,   ; 4: whether it is free
  ptr,  ; 5: its heap
  ptr   ; 6: if it has a guard page, the start of its mapping
}

%rt.Heap = type {
  i32,       ; 0: the lock
  i32,       ; 1: the process that made it
  i1,        ; 2: whether its session is closed
  i64,       ; 3: bytes mapped
  i64,       ; 4: bytes in use
  i64,       ; 5: the most in use during recent calls
  i64,       ; 6: the most in use since the last trim
  i64,       ; 7: calls so far
  [64 x ptr] ; 8: the bins
}

declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @getpid()
declare i32 @sched_yield()

define ptr @rt.heap.new() {
  %heap = call ptr @calloc(i64 1, i64 576)
  %failed = icmp eq ptr %heap, null
  br i1 %failed, label %done, label %fill
fill:
  %pid = call i32 @getpid()
  %pid.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 1
  store i32 %pid, ptr %pid.at
  br label %done
done:
  ret ptr %heap
}

; After a fork the heap is left alone, since another thread may have been changing it.
define i1 @rt.heap.is_inherited(ptr %heap) {
  %pid.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 1
  %pid = load i32, ptr %pid.at
  %now = call i32 @getpid()
  %inherited = icmp ne i32 %pid, %now
  ret i1 %inherited
}

define void @rt.heap.lock(ptr %heap) {
  br label %try
try:
  %was = atomicrmw xchg ptr %heap, i32 1 acquire
  %got = icmp eq i32 %was, 0
  br i1 %got, label %done, label %wait
wait:
  call i32 @sched_yield()
  br label %try
done:
  ret void
}

; The heap of a closed session goes with the last of its outputs.
define void @rt.heap.unlock(ptr %heap) {
  %closed.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 2
  %closed = load i1, ptr %closed.at
  %used.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 4
  %used = load i64, ptr %used.at
  %empty = icmp eq i64 %used, 0
  %finished = and i1 %closed, %empty
  br i1 %finished, label %delete, label %unlock
delete:
  call void @free(ptr %heap)
  ret void
unlock:
  store atomic i32 0, ptr %heap release, align 4
  ret void
}

define void @rt.heap.close(ptr %heap) {
  call void @rt.heap.lock(ptr %heap)
  %closed.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 2
  store i1 true, ptr %closed.at
  call void @rt.heap.trim(ptr %heap, i1 true)
  call void @rt.heap.unlock(ptr %heap)
  ret void
}

; All that follows needs the lock.

; The data of a block of %bytes that is in no list, or null.
define ptr @rt.heap.take(ptr %heap, i64 %bytes) {
start:
  %padded = add i64 %bytes, 127
  %need = and i64 %padded, -64
  %found = call ptr @rt.bins.find(ptr %heap, i64 %need)
  %none = icmp eq ptr %found, null
  br i1 %none, label %grow, label %reuse
reuse:
  call void @rt.list.remove(ptr %found)
  br label %take
grow:
  %chunk = call ptr @rt.heap.grow(ptr %heap, i64 %need)
  %failed = icmp eq ptr %chunk, null
  br i1 %failed, label %fail, label %take
fail:
  ret ptr null
take:
  %block = phi ptr [%found, %reuse], [%chunk, %grow]
  %size.at = getelementptr %rt.Block, ptr %block, i64 0, i32 2
  %size = load i64, ptr %size.at
  %spare = sub i64 %size, %need
  %exact = icmp eq i64 %spare, 0
  br i1 %exact, label %mark, label %split
split:
  call void @rt.block.resize(ptr %block, i64 %need)
  %rest = getelementptr i8, ptr %block, i64 %need
  call void @rt.bins.add(ptr %heap, ptr %rest, i64 %spare)
  br label %mark
mark:
  %free.at = getelementptr %rt.Block, ptr %block, i64 0, i32 4
  store i1 false, ptr %free.at
  %heap.at = getelementptr %rt.Block, ptr %block, i64 0, i32 5
  store ptr %heap, ptr %heap.at
  %mapping.at = getelementptr %rt.Block, ptr %block, i64 0, i32 6
  store ptr null, ptr %mapping.at
  %used.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 4
  %used = call i64 @rt.add(ptr %used.at, i64 %need)
  %recent.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 5
  %recent = load i64, ptr %recent.at
  %most = call i64 @llvm.umax.i64(i64 %recent, i64 %used)
  store i64 %most, ptr %recent.at
  %data = getelementptr i8, ptr %block, i64 64
  ret ptr %data
}

; Takes back a block that is in no list.
define void @rt.heap.give(ptr %heap, ptr %block) {
start:
  %size.at = getelementptr %rt.Block, ptr %block, i64 0, i32 2
  %size = load i64, ptr %size.at
  %mapping.at = getelementptr %rt.Block, ptr %block, i64 0, i32 6
  %mapping = load ptr, ptr %mapping.at
  %guarded = icmp ne ptr %mapping, null
  br i1 %guarded, label %unmap, label %join
unmap:
  call i32 @munmap(ptr %mapping, i64 %size)
  ret void
join:
  %used.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 4
  %less = sub i64 0, %size
  call i64 @rt.add(ptr %used.at, i64 %less)
  %after = getelementptr i8, ptr %block, i64 %size
  %gained.after = call i64 @rt.bins.claim(ptr %after)
  ; The first block of a chunk comes before itself, and is not free.
  %before.at = getelementptr %rt.Block, ptr %block, i64 0, i32 3
  %before.size = load i64, ptr %before.at
  %before.offset = sub i64 0, %before.size
  %before = getelementptr i8, ptr %block, i64 %before.offset
  %gained.before = call i64 @rt.bins.claim(ptr %before)
  %offset = sub i64 0, %gained.before
  %joined = getelementptr i8, ptr %block, i64 %offset
  %gained = add i64 %gained.before, %gained.after
  %total = add i64 %size, %gained
  call void @rt.bins.add(ptr %heap, ptr %joined, i64 %total)
  %closed.at = getelementptr %rt.Heap, ptr %heap, i64 0, i32 2
  %closed = load i1, ptr %closed.at
  br i1 %closed, label %trim, label %done
trim:
  call void @rt.block.trim(ptr %heap, ptr %joined, i1 true)
  br label %done
done:
  ret void
}
