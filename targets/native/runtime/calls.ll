; What compiled code calls. Each function takes the state of one call of the model.

%rt.Call = type {
  ptr,  ; 0: why it failed, or null
  ptr,  ; 1: the session
  ptr,  ; 2: the heap
  ptr,  ; 3: the pool
  ptr,  ; 4: the list of its blocks
  ptr,  ; 5: the caller's outputs
  ptr,  ; 6: an i32 that is set to stop it
  i32   ; 7: the guard mode
}

; model_tensor: data, shape, rank and element type.
%rt.Tensor = type { ptr, ptr, i32, i32 }

@rt.interrupted = private constant [25 x i8] c"the call was interrupted\00"
@rt.no_memory = private constant [27 x i8] c"there is not enough memory\00"

declare ptr @memcpy(ptr, ptr, i64)

define ptr @rt.weights(ptr %call) {
  %session.at = getelementptr %rt.Call, ptr %call, i64 0, i32 1
  %session = load ptr, ptr %session.at
  %weights.at = getelementptr %rt.Session, ptr %session, i64 0, i32 1
  %weights = load ptr, ptr %weights.at
  ret ptr %weights
}

; SplitMix64, so that the sessions of neighbouring seeds draw nothing alike.
define i64 @rt.next_seed(ptr %call) {
  %session.at = getelementptr %rt.Call, ptr %call, i64 0, i32 1
  %session = load ptr, ptr %session.at
  %seed.at = getelementptr %rt.Session, ptr %session, i64 0, i32 4
  %old = atomicrmw add ptr %seed.at, i64 u0x9e3779b97f4a7c15 monotonic
  %a = add i64 %old, u0x9e3779b97f4a7c15
  %a.high = lshr i64 %a, 30
  %a.mixed = xor i64 %a, %a.high
  %b = mul i64 %a.mixed, u0xbf58476d1ce4e5b9
  %b.high = lshr i64 %b, 27
  %b.mixed = xor i64 %b, %b.high
  %c = mul i64 %b.mixed, u0x94d049bb133111eb
  %c.high = lshr i64 %c, 31
  %seed = xor i64 %c, %c.high
  ret i64 %seed
}

; Any thread may fail. The first message is kept.
define void @rt.fail(ptr %call, ptr %message) {
  cmpxchg ptr %call, ptr null, ptr %message monotonic monotonic
  ret void
}

define i1 @rt.go_on(ptr %call) {
  %stop.at = getelementptr %rt.Call, ptr %call, i64 0, i32 6
  %flag = load ptr, ptr %stop.at
  %stop = load atomic i32, ptr %flag monotonic, align 4
  %go = icmp eq i32 %stop, 0
  br i1 %go, label %done, label %fail
fail:
  call void @rt.fail(ptr %call, ptr @rt.interrupted)
  br label %done
done:
  ret i1 %go
}

; %bytes aligned to 64, or null. What is not freed or made an output goes at the end of the call.
define ptr @rt.allocate(ptr %call, i64 %bytes) {
start:
  %possible = icmp ult i64 %bytes, u0x100000000000000
  br i1 %possible, label %choose, label %fail
choose:
  %mode.at = getelementptr %rt.Call, ptr %call, i64 0, i32 7
  %mode = load i32, ptr %mode.at
  %plain = icmp eq i32 %mode, 0
  %heap = call ptr @rt.lock(ptr %call)
  br i1 %plain, label %from_heap, label %guarded
from_heap:
  %heap.data = call ptr @rt.heap.take(ptr %heap, i64 %bytes)
  br label %check
guarded:
  %guard.data = call ptr @rt.guard.take(i64 %bytes, i32 %mode)
  br label %check
check:
  %data = phi ptr [%heap.data, %from_heap], [%guard.data, %guarded]
  %failed = icmp eq ptr %data, null
  br i1 %failed, label %unlock, label %list
list:
  %block = call ptr @rt.header(ptr %data, i32 %mode)
  %blocks = getelementptr %rt.Call, ptr %call, i64 0, i32 4
  call void @rt.list.add(ptr %blocks, ptr %block)
  call void @rt.heap.unlock(ptr %heap)
  ret ptr %data
unlock:
  call void @rt.heap.unlock(ptr %heap)
  br label %fail
fail:
  ret ptr null
}

; Returns the heap, locked. Its lock also guards the call's list of blocks.
define ptr @rt.lock(ptr %call) {
  %heap.at = getelementptr %rt.Call, ptr %call, i64 0, i32 2
  %heap = load ptr, ptr %heap.at
  call void @rt.heap.lock(ptr %heap)
  ret ptr %heap
}

; Takes the block of %data out of the call's list.
define ptr @rt.disown(ptr %call, ptr %data) {
  %mode.at = getelementptr %rt.Call, ptr %call, i64 0, i32 7
  %mode = load i32, ptr %mode.at
  %block = call ptr @rt.header(ptr %data, i32 %mode)
  call void @rt.list.remove(ptr %block)
  ret ptr %block
}

define void @rt.free(ptr %call, ptr %data) {
  %nothing = icmp eq ptr %data, null
  br i1 %nothing, label %done, label %free
free:
  %heap = call ptr @rt.lock(ptr %call)
  %block = call ptr @rt.disown(ptr %call, ptr %data)
  call void @rt.heap.give(ptr %heap, ptr %block)
  call void @rt.heap.unlock(ptr %heap)
  br label %done
done:
  ret void
}

; Gives a block to the caller. Its shape gets another block, whose header points to the first.
define i1 @rt.output(ptr %call, i64 %index, ptr %data, i64 %rank, ptr %sizes) {
  %bytes = shl i64 %rank, 3
  %heap = call ptr @rt.lock(ptr %call)
  %shape = call ptr @rt.heap.take(ptr %heap, i64 %bytes)
  %failed = icmp eq ptr %shape, null
  br i1 %failed, label %fail, label %fill
fail:
  call void @rt.heap.unlock(ptr %heap)
  call void @rt.fail(ptr %call, ptr @rt.no_memory)
  ret i1 false
fill:
  %block = call ptr @rt.disown(ptr %call, ptr %data)
  call void @rt.heap.unlock(ptr %heap)
  call ptr @memcpy(ptr %shape, ptr %sizes, i64 %bytes)
  %shape.block = getelementptr i8, ptr %shape, i64 -64
  store ptr %block, ptr %shape.block
  %outputs.at = getelementptr %rt.Call, ptr %call, i64 0, i32 5
  %outputs = load ptr, ptr %outputs.at
  %output = getelementptr %rt.Tensor, ptr %outputs, i64 %index
  store ptr %data, ptr %output
  %shape.at = getelementptr %rt.Tensor, ptr %output, i64 0, i32 1
  store ptr %shape, ptr %shape.at
  %rank.at = getelementptr %rt.Tensor, ptr %output, i64 0, i32 2
  %rank.narrow = trunc i64 %rank to i32
  store i32 %rank.narrow, ptr %rank.at
  ret i1 true
}

; Frees the output that has this shape.
define void @rt.release_one(ptr %shape) {
  %nothing = icmp eq ptr %shape, null
  br i1 %nothing, label %done, label %check
check:
  %shape.block = getelementptr i8, ptr %shape, i64 -64
  %heap.at = getelementptr %rt.Block, ptr %shape.block, i64 0, i32 5
  %heap = load ptr, ptr %heap.at
  %inherited = call i1 @rt.heap.is_inherited(ptr %heap)
  br i1 %inherited, label %done, label %free
free:
  %block = load ptr, ptr %shape.block
  call void @rt.heap.lock(ptr %heap)
  call void @rt.heap.give(ptr %heap, ptr %block)
  call void @rt.heap.give(ptr %heap, ptr %shape.block)
  call void @rt.heap.unlock(ptr %heap)
  br label %done
done:
  ret void
}

; Frees the blocks that the call still has.
define void @rt.end_call(ptr %call) {
  %blocks = getelementptr %rt.Call, ptr %call, i64 0, i32 4
  %heap = call ptr @rt.lock(ptr %call)
  br label %look
look:
  %block = load ptr, ptr %blocks
  %end = icmp eq ptr %block, null
  br i1 %end, label %done, label %free
free:
  call void @rt.list.remove(ptr %block)
  call void @rt.heap.give(ptr %heap, ptr %block)
  br label %look
done:
  call void @rt.heap.end_call(ptr %heap)
  call void @rt.heap.unlock(ptr %heap)
  ret void
}
