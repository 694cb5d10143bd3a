; Opening and closing a session.

%rt.Session = type {
  ptr,  ; 0: the model
  ptr,  ; 1: the weights
  ptr,  ; 2: the heap
  ptr,  ; 3: the pool
  i64,  ; 4: the next seed
  ptr,  ; 5: the mapped file of weights, or null
  i32,  ; 6: the process that the heap and pool belong to, negated while they are being made
  i32,  ; 7: the guard mode
  i64   ; 8: threads
}

; A session, or null with the reason in *%why.
define ptr @rt.open(ptr %model, ptr %path, i32 %threads, ptr %why) {
start:
  %session = call ptr @calloc(i64 1, i64 64)
  %failed = icmp eq ptr %session, null
  br i1 %failed, label %fail, label %fill
fill:
  store ptr %model, ptr %session
  %mode = call i32 @rt.guard.mode()
  %mode.at = getelementptr %rt.Session, ptr %session, i64 0, i32 7
  store i32 %mode, ptr %mode.at
  %asked = sext i32 %threads to i64
  %cores = call i64 @rt.cores()
  %given = icmp sgt i64 %asked, 0
  %wanted = select i1 %given, i64 %asked, i64 %cores
  %count = call i64 @llvm.umin.i64(i64 %wanted, i64 1024)
  %threads.at = getelementptr %rt.Session, ptr %session, i64 0, i32 8
  store i64 %count, ptr %threads.at
  %lack = call ptr @rt.cpu.check(ptr %model)
  %capable = icmp eq ptr %lack, null
  br i1 %capable, label %weights, label %fail
weights:
  %fault = call ptr @rt.session.find_weights(ptr %session, ptr %model, ptr %path)
  %found = icmp eq ptr %fault, null
  br i1 %found, label %done, label %fail
done:
  ret ptr %session
fail:
  %message = phi ptr [@rt.no_memory, %start], [%lack, %fill], [%fault, %weights]
  call void @rt.close(ptr %session)
  store atomic ptr %message, ptr %why monotonic, align 8
  ret ptr null
}

define void @rt.seed(ptr %session, i64 %seed) {
  %nothing = icmp eq ptr %session, null
  br i1 %nothing, label %done, label %set
set:
  %seed.at = getelementptr %rt.Session, ptr %session, i64 0, i32 4
  store atomic i64 %seed, ptr %seed.at monotonic, align 8
  br label %done
done:
  ret void
}

; Null, or what this CPU lacks.
define ptr @rt.cpu.check(ptr %model) {
start:
  %words = alloca [32 x i32]
  call ptr @memset(ptr %words, i32 0, i64 128)
  call void @rt.cpu.read(ptr %words)
  %features.at = getelementptr %rt.Model, ptr %model, i64 0, i32 8
  %features = load ptr, ptr %features.at
  br label %each
each:
  %feature.at = phi ptr [%features, %start], [%next.at, %test]
  %feature = load %rt.Feature, ptr %feature.at
  %message = extractvalue %rt.Feature %feature, 2
  %last = icmp eq ptr %message, null
  br i1 %last, label %done, label %test
test:
  %index = extractvalue %rt.Feature %feature, 0
  %bits = extractvalue %rt.Feature %feature, 1
  %word.at = getelementptr i32, ptr %words, i32 %index
  %word = load i32, ptr %word.at
  %set = and i32 %word, %bits
  %present = icmp eq i32 %set, %bits
  %next.at = getelementptr %rt.Feature, ptr %feature.at, i64 1
  br i1 %present, label %each, label %done
done:
  ret ptr %message
}

; Makes the heap and the pool at the first call in each process: a fork has no workers.
define i1 @rt.session.prepare(ptr %session) {
start:
  %pid = call i32 @getpid()
  %making = sub i32 0, %pid
  %owner.at = getelementptr %rt.Session, ptr %session, i64 0, i32 6
  br label %look
look:
  %owner = load atomic i32, ptr %owner.at acquire, align 4
  %ready = icmp eq i32 %owner, %pid
  br i1 %ready, label %done, label %check
check:
  %busy = icmp eq i32 %owner, %making
  br i1 %busy, label %wait, label %claim
wait:
  call i32 @sched_yield()
  br label %look
claim:
  %exchange = cmpxchg ptr %owner.at, i32 %owner, i32 %making acquire monotonic
  %claimed = extractvalue {i32, i1} %exchange, 1
  br i1 %claimed, label %make, label %look
make:
  %threads.at = getelementptr %rt.Session, ptr %session, i64 0, i32 8
  %threads = load i64, ptr %threads.at
  %heap = call ptr @rt.heap.new()
  %pool = call ptr @rt.pool.new(i64 %threads)
  %has_heap = icmp ne ptr %heap, null
  %has_pool = icmp ne ptr %pool, null
  %made = and i1 %has_heap, %has_pool
  br i1 %made, label %keep, label %fail
keep:
  %heap.at = getelementptr %rt.Session, ptr %session, i64 0, i32 2
  store ptr %heap, ptr %heap.at
  %pool.at = getelementptr %rt.Session, ptr %session, i64 0, i32 3
  store ptr %pool, ptr %pool.at
  store atomic i32 %pid, ptr %owner.at release, align 4
  br label %done
done:
  ret i1 true
fail:
  call void @free(ptr %heap)
  call void @free(ptr %pool)
  store atomic i32 0, ptr %owner.at release, align 4
  ret i1 false
}

define void @rt.close(ptr %session) {
  %nothing = icmp eq ptr %session, null
  br i1 %nothing, label %done, label %check
check:
  %owner.at = getelementptr %rt.Session, ptr %session, i64 0, i32 6
  %owner = load i32, ptr %owner.at
  %pid = call i32 @getpid()
  %prepared = icmp eq i32 %owner, %pid
  br i1 %prepared, label %stop, label %weights
stop:
  %pool.at = getelementptr %rt.Session, ptr %session, i64 0, i32 3
  %pool = load ptr, ptr %pool.at
  call void @rt.pool.close(ptr %pool)
  %heap.at = getelementptr %rt.Session, ptr %session, i64 0, i32 2
  %heap = load ptr, ptr %heap.at
  call void @rt.heap.close(ptr %heap)
  br label %weights
weights:
  %mapping.at = getelementptr %rt.Session, ptr %session, i64 0, i32 5
  %mapping = load ptr, ptr %mapping.at
  %mapped = icmp ne ptr %mapping, null
  br i1 %mapped, label %unmap, label %free
unmap:
  %model = load ptr, ptr %session
  %size.at = getelementptr %rt.Model, ptr %model, i64 0, i32 6
  %size = load i64, ptr %size.at
  call i32 @munmap(ptr %mapping, i64 %size)
  br label %free
free:
  call void @free(ptr %session)
  br label %done
done:
  ret void
}

; Stores a count, if the caller wants it.
define void @rt.tell(ptr %at, i32 %count) {
  %unwanted = icmp eq ptr %at, null
  br i1 %unwanted, label %done, label %tell
tell:
  store i32 %count, ptr %at
  br label %done
done:
  ret void
}
