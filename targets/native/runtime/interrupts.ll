; Ctrl-C. An interpreter's handler only notes the signal, and so cannot end a loop of ours.
; For the length of a call, ours stands before it. Only one thread may make such calls.

@rt.sigint.seen = internal global i32 0
@rt.sigint.previous = internal global [19 x i64] zeroinitializer  ; struct sigaction

declare i32 @sigaction(i32, ptr, ptr)

define void @rt.sigint.handle(i32 %signal, ptr %information, ptr %context) {
  store atomic i32 1, ptr @rt.sigint.seen monotonic, align 4
  %handler = load ptr, ptr @rt.sigint.previous
  call void %handler(i32 %signal, ptr %information, ptr %context)
  ret void
}

define ptr @rt.run_interruptible(ptr %model, ptr %session, ptr %inputs, ptr %outputs, ptr %why) {
  %action = alloca [19 x i64]
  store atomic i32 0, ptr @rt.sigint.seen monotonic, align 4
  call i32 @sigaction(i32 2, ptr null, ptr %action)
  %handler = load ptr, ptr %action
  %is_function = icmp ugt ptr %handler, inttoptr (i64 1 to ptr)  ; not SIG_DFL or SIG_IGN
  %is_other = icmp ne ptr %handler, @rt.sigint.handle  ; as it is after a fork during a call
  %chain = and i1 %is_function, %is_other
  br i1 %chain, label %install, label %run
install:
  call ptr @memcpy(ptr @rt.sigint.previous, ptr %action, i64 152)
  store ptr @rt.sigint.handle, ptr %action
  call i32 @sigaction(i32 2, ptr %action, ptr null)
  br label %run
run:
  %message = call ptr @rt.run(
    ptr %model, ptr %session, ptr %inputs, ptr %outputs, ptr @rt.sigint.seen, ptr %why)
  br i1 %chain, label %restore, label %done
restore:
  call i32 @sigaction(i32 2, ptr @rt.sigint.previous, ptr null)
  br label %done
done:
  ret ptr %message
}
