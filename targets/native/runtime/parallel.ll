; Parallel loops, and how many threads run them.

@rt.quota.path = private constant [23 x i8] c"/sys/fs/cgroup/cpu.max\00"
@rt.quota.mode = private constant [3 x i8] c"re\00"
@rt.quota.format = private constant [8 x i8] c"%lu %lu\00"

declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @__sched_cpucount(i64, ptr)
declare ptr @fopen(ptr, ptr)
declare i32 @fscanf(ptr, ptr, ...)
declare i32 @fclose(ptr)
declare i64 @llvm.umin.i64(i64, i64)

; Calls %task(%call, %env, index) for each index below %count, until one returns false.
; While one caller has the pool, others run their loops alone.
define i1 @rt.parallel(ptr %call, ptr %task, ptr %env, i64 %count) {
start:
  %pool.at = getelementptr %rt.Call, ptr %call, i64 0, i32 3
  %pool = load ptr, ptr %pool.at
  %threads.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 1
  %threads = load i64, ptr %threads.at
  %has_workers = icmp sgt i64 %threads, 1
  %has_tasks = icmp sgt i64 %count, 1
  %useful = and i1 %has_workers, %has_tasks
  br i1 %useful, label %claim, label %alone
claim:
  %taken.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 6
  %taken = atomicrmw xchg ptr %taken.at, i32 1 acquire
  %got = icmp eq i32 %taken, 0
  br i1 %got, label %share, label %alone
share:
  %succeeded = call i1 @rt.pool.run(ptr %pool, ptr %call, ptr %task, ptr %env, i64 %count)
  store atomic i32 0, ptr %taken.at release, align 4
  ret i1 %succeeded
alone:
  %index = phi i64 [0, %start], [0, %claim], [%index.next, %run]
  %finished = icmp sge i64 %index, %count
  br i1 %finished, label %done, label %run
run:
  %ok = call i1 %task(ptr %call, ptr %env, i64 %index)
  %index.next = add i64 %index, 1
  br i1 %ok, label %alone, label %done
done:
  ret i1 %finished
}

define i1 @rt.pool.run(ptr %pool, ptr %call, ptr %task, ptr %env, i64 %count) {
start:
  %threads = call i64 @rt.pool.start(ptr %pool)
  %task.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 2
  store ptr %task, ptr %task.at
  %env.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 3
  store ptr %env, ptr %env.at
  %call.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 4
  store ptr %call, ptr %call.at
  %failed.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 5
  store i32 0, ptr %failed.at
  %share = udiv i64 %count, %threads
  %left_over = urem i64 %count, %threads
  br label %ranges
ranges:
  %index = phi i64 [0, %start], [%index.next, %ranges]
  %first = phi i64 [0, %start], [%end, %ranges]
  %longer = icmp ult i64 %index, %left_over
  %extra = zext i1 %longer to i64
  %length = add i64 %share, %extra
  %end = add i64 %first, %length
  %worker = getelementptr %rt.Pool, ptr %pool, i64 0, i32 11, i64 %index
  store i64 %first, ptr %worker
  %end.at = getelementptr %rt.Worker, ptr %worker, i64 0, i32 1
  store i64 %end, ptr %end.at
  %index.next = add i64 %index, 1
  %more = icmp ult i64 %index.next, %threads
  br i1 %more, label %ranges, label %work
work:
  call void @rt.pool.open_job(ptr %pool)
  call void @rt.pool.work(ptr %pool, i64 0)
  atomicrmw sub ptr %pool, i64 u0x80000000 seq_cst
  br label %look
look:
  %round = phi i64 [0, %work], [%round.next, %spin]
  %state = load atomic i64, ptr %pool acquire, align 8
  %inside = trunc i64 %state to i32
  %empty = icmp eq i32 %inside, 0
  br i1 %empty, label %done, label %spin
spin:
  call void @rt.spin(i64 %round)
  %round.next = add i64 %round, 1
  br label %look
done:
  %failed = load i32, ptr %failed.at
  %succeeded = icmp eq i32 %failed, 0
  ret i1 %succeeded
}

; Does the range of thread %own, and then what is left of each other.
define void @rt.pool.work(ptr %pool, i64 %own) {
start:
  %task.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 2
  %task = load ptr, ptr %task.at
  %env.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 3
  %env = load ptr, ptr %env.at
  %call.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 4
  %call = load ptr, ptr %call.at
  %failed.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 5
  %threads.at = getelementptr %rt.Pool, ptr %pool, i64 0, i32 8
  %threads = load i64, ptr %threads.at
  br label %ranges
ranges:
  %owner = phi i64 [%own, %start], [%owner.next, %range.done]
  %worker = getelementptr %rt.Pool, ptr %pool, i64 0, i32 11, i64 %owner
  %end.at = getelementptr %rt.Worker, ptr %worker, i64 0, i32 1
  %end = load i64, ptr %end.at
  br label %look
look:
  %failed = load atomic i32, ptr %failed.at monotonic, align 4
  %next = load atomic i64, ptr %worker monotonic, align 8
  %healthy = icmp eq i32 %failed, 0
  %left = icmp ult i64 %next, %end
  %wanted = and i1 %healthy, %left
  br i1 %wanted, label %take, label %range.done
take:
  %index = atomicrmw add ptr %worker, i64 1 monotonic
  %got = icmp ult i64 %index, %end
  br i1 %got, label %run, label %range.done
run:
  %ok = call i1 %task(ptr %call, ptr %env, i64 %index)
  br i1 %ok, label %look, label %fail
fail:
  store atomic i32 1, ptr %failed.at monotonic, align 4
  ret void
range.done:
  %following = add i64 %owner, 1
  %wraps = icmp eq i64 %following, %threads
  %owner.next = select i1 %wraps, i64 0, i64 %following
  %more = icmp ne i64 %owner.next, %own
  br i1 %more, label %ranges, label %done
done:
  ret void
}

; How many cores the process may use: those of its affinity, within its container's quota.
define i64 @rt.cores() {
start:
  %mask = alloca [128 x i64]
  %quota.at = alloca i64
  %period.at = alloca i64
  call ptr @memset(ptr %mask, i32 0, i64 1024)
  call i32 @sched_getaffinity(i32 0, i64 1024, ptr %mask)
  %count = call i32 @__sched_cpucount(i64 1024, ptr %mask)
  %allowed = zext i32 %count to i64
  %file = call ptr @fopen(ptr @rt.quota.path, ptr @rt.quota.mode)
  %absent = icmp eq ptr %file, null
  br i1 %absent, label %done, label %read
read:
  %fields = call i32 (ptr, ptr, ...) @fscanf(
    ptr %file, ptr @rt.quota.format, ptr %quota.at, ptr %period.at)
  call i32 @fclose(ptr %file)
  %limited = icmp eq i32 %fields, 2
  br i1 %limited, label %limit, label %done
limit:
  %quota = load i64, ptr %quota.at
  %period = load i64, ptr %period.at
  %whole = udiv i64 %quota, %period
  %fewer = call i64 @llvm.umin.i64(i64 %allowed, i64 %whole)
  br label %done
done:
  %cores = phi i64 [%allowed, %start], [%allowed, %read], [%fewer, %limit]
  %at_least_one = call i64 @llvm.umax.i64(i64 %cores, i64 1)
  ret i64 %at_least_one
}
