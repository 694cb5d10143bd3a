; The thread pool. The caller gives each thread a range of tasks, and opens the job. A thread does
; its own range, and then what is left of the others. The caller waits only for workers that have
; joined the job, so one that is asleep or has no core delays nothing.

%rt.Pool = type {
  i64,        ; 0: the state: jobs so far << 32 | whether one is open << 31 | workers in it
  i64,        ; 1: threads, with the caller
  ptr,        ; 2: the job's task, or null when workers are to end
  ptr,        ; 3: its environment
  ptr,        ; 4: its call
  i32,        ; 5: whether a task has failed
  i32,        ; 6: whether a caller has the pool
  i64,        ; 7: workers asleep
  i64,        ; 8: threads started, with the caller, or 0 before the first job
  [8 x i64],  ; 9: a mutex; zeros initialize it
  [15 x i64], ; 10: a condition variable, likewise
  [0 x %rt.Worker]  ; 11
}

%rt.Worker = type {
  i64,        ; 0: the next task of its range
  i64,        ; 1: the end of that range
  ptr,        ; 2: the pool
  i64,        ; 3: its index
  i64,        ; 4: its pthread_t
  [11 x i64]  ; keeps workers in cache lines of their own
}

declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_broadcast(ptr)

define ptr @rt.pool.new(i64 %threads) {
  %slots = add i64 %threads, 2
  %pool = call ptr @calloc(i64 %slots, i64 128)
  %failed = icmp eq ptr %pool, null
  br i1 %failed, label %done, label %fill
fill:
  %threads.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 1
  store i64 %threads, ptr %threads.at
  br label %done
done:
  ret ptr %pool
}

; Starts the workers, or as many as the system allows. Returns how many threads there are.
define i64 @rt.pool.start(ptr %pool) {
start:
  %attributes = alloca [16 x i64]
  %started.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 8
  %started = load i64, ptr %started.at
  %running = icmp ne i64 %started, 0
  br i1 %running, label %return, label %prepare
return:
  ret i64 %started
prepare:
  %threads.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 1
  %threads = load i64, ptr %threads.at
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 u0x800000)
  br label %workers
workers:
  %index = phi i64 [1, %prepare], [%index.next, %create]
  %more = icmp ult i64 %index, %threads
  br i1 %more, label %create, label %done
create:
  %worker = getelementptr %rt.Pool, ptr %pool, i64 0, i32 11, i64 %index
  %pool.at = getelementptr %rt.Worker, ptr %worker, i64 0, i32 2
  store ptr %pool, ptr %pool.at
  %index.at = getelementptr %rt.Worker, ptr %worker, i64 0, i32 3
  store i64 %index, ptr %index.at
  %thread.at = getelementptr %rt.Worker, ptr %worker, i64 0, i32 4
  %error = call i32 @pthread_create(ptr %thread.at, ptr %attributes, ptr @rt.worker, ptr %worker)
  %index.next = add i64 %index, 1
  %created = icmp eq i32 %error, 0
  br i1 %created, label %workers, label %done
done:
  call i32 @pthread_attr_destroy(ptr %attributes)
  store i64 %index, ptr %started.at
  ret i64 %index
}

define void @rt.pool.close(ptr %pool) {
start:
  %task.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 2
  store ptr null, ptr %task.at
  call void @rt.pool.open_job(ptr %pool)
  %started.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 8
  %started = load i64, ptr %started.at
  br label %workers
workers:
  %index = phi i64 [1, %start], [%index.next, %join]
  %more = icmp ult i64 %index, %started
  br i1 %more, label %join, label %done
join:
  %thread.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 11, i64 %index, i32 4
  %thread = load i64, ptr %thread.at
  call i32 @pthread_join(i64 %thread, ptr null)
  %index.next = add i64 %index, 1
  br label %workers
done:
  call void @free(ptr %pool)
  ret void
}

define void @rt.pool.open_job(ptr %pool) {
  atomicrmw add ptr %pool, i64 u0x180000000 seq_cst
  %asleep.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 7
  %asleep = load atomic i64, ptr %asleep.at seq_cst, align 8
  %any = icmp ne i64 %asleep, 0
  br i1 %any, label %wake, label %done
wake:
  %mutex = getelementptr %rt.Pool, ptr %pool, i64 0, i32 9
  %condition = getelementptr %rt.Pool, ptr %pool, i64 0, i32 10
  call i32 @pthread_mutex_lock(ptr %mutex)
  call i32 @pthread_mutex_unlock(ptr %mutex)
  call i32 @pthread_cond_broadcast(ptr %condition)
  br label %done
done:
  ret void
}

; One round of waiting. Every 64th lets another thread have the core.
define void @rt.spin(i64 %round) {
  %phase = and i64 %round, 63
  %long = icmp eq i64 %phase, 63
  br i1 %long, label %yield, label %pause
yield:
  call i32 @sched_yield()
  ret void
pause:
  call void @rt.pause()
  ret void
}

; Waits for a job after the one numbered %seen: some hundred microseconds awake, and then asleep.
define void @rt.pool.await_job(ptr %pool, i64 %seen) {
start:
  br label %look
look:
  %round = phi i64 [0, %start], [%round.next, %spin]
  %state = load atomic i64, ptr %pool monotonic, align 8
  %job = lshr i64 %state, 32
  %same = icmp eq i64 %job, %seen
  br i1 %same, label %spin, label %done
spin:
  call void @rt.spin(i64 %round)
  %round.next = add i64 %round, 1
  %patient = icmp ult i64 %round, 16384
  br i1 %patient, label %look, label %lie_down
lie_down:
  %asleep.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 7
  %mutex = getelementptr %rt.Pool, ptr %pool, i64 0, i32 9
  %condition = getelementptr %rt.Pool, ptr %pool, i64 0, i32 10
  call i32 @pthread_mutex_lock(ptr %mutex)
  atomicrmw add ptr %asleep.at, i64 1 seq_cst
  br label %check
check:
  %state.now = load atomic i64, ptr %pool seq_cst, align 8
  %job.now = lshr i64 %state.now, 32
  %still = icmp eq i64 %job.now, %seen
  br i1 %still, label %sleep, label %get_up
sleep:
  call i32 @pthread_cond_wait(ptr %condition, ptr %mutex)
  br label %check
get_up:
  atomicrmw sub ptr %asleep.at, i64 1 seq_cst
  call i32 @pthread_mutex_unlock(ptr %mutex)
  br label %done
done:
  ret void
}

define ptr @rt.worker(ptr %worker) {
start:
  %pool.at = getelementptr %rt.Worker, ptr %worker, i64 0, i32 2
  %pool = load ptr, ptr %pool.at
  %index.at = getelementptr %rt.Worker, ptr %worker, i64 0, i32 3
  %index = load i64, ptr %index.at
  br label %wait
wait:
  %seen = phi i64 [0, %start], [%job, %look], [%job, %work]
  call void @rt.pool.await_job(ptr %pool, i64 %seen)
  br label %look
look:
  %state = load atomic i64, ptr %pool monotonic, align 8
  %job = lshr i64 %state, 32
  %flag = and i64 %state, u0x80000000
  %open = icmp ne i64 %flag, 0
  br i1 %open, label %join, label %wait
join:
  %joined = add i64 %state, 1
  %exchange = cmpxchg ptr %pool, i64 %state, i64 %joined acquire monotonic
  %inside = extractvalue {i64, i1} %exchange, 1
  br i1 %inside, label %read, label %look
read:
  %task.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 2
  %task = load ptr, ptr %task.at
  %ending = icmp eq ptr %task, null
  br i1 %ending, label %done, label %work
work:
  call void @rt.pool.work(ptr %pool, i64 %index)
  atomicrmw sub ptr %pool, i64 1 release
  br label %wait
done:
  ret ptr null
}
