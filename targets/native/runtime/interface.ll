; A model's C functions, as a template for interface.py. header.h.in says what each does.

@model = private constant %rt.Model {$model}
@model.description = private constant $description, section "$section"
@model.no_session = private constant [20 x i8] c"the session is NULL\00"
@model.why = private global ptr @model.no_session

define ptr @${prefix}_open(ptr %weights, i32 %threads) {
  %session = call ptr @rt.open(ptr @model, ptr %weights, i32 %threads, ptr @model.why)
  ret ptr %session
}

define ptr @${prefix}_open_error() {
  %why = load atomic ptr, ptr @model.why monotonic, align 8
  ret ptr %why
}

define void @${prefix}_seed(ptr %session, i64 %seed) {
  call void @rt.seed(ptr %session, i64 %seed)
  ret void
}

define ptr @${prefix}_run(ptr %session, ptr %inputs, ptr %outputs) {
  %message = call ptr @rt.run(
    ptr @model, ptr %session, ptr %inputs, ptr %outputs, ptr null, ptr @model.why)
  ret ptr %message
}

define void @${prefix}_release(ptr %outputs) {
  call void @rt.reset_outputs(ptr @model, ptr %outputs, i1 true)
  ret void
}

define void @${prefix}_close(ptr %session) {
  call void @rt.close(ptr %session)
  ret void
}

define ptr @${prefix}_inputs(ptr %count) {
  call void @rt.tell(ptr %count, i32 $input_count)
  ret $inputs
}

define ptr @${prefix}_outputs(ptr %count) {
  call void @rt.tell(ptr %count, i32 $output_count)
  ret $outputs
}

define ptr @${prefix}_strings(ptr %count) {
  call void @rt.tell(ptr %count, i32 $string_count)
  ret $strings
}

define i32 @${prefix}_version() {
  ret i32 $version
}

define ptr @${prefix}_description() {
  ret ptr @model.description
}

; For Python, where Ctrl-C must end a loop, and each output is freed by itself.

define ptr @${prefix}_run_until_sigint(ptr %session, ptr %inputs, ptr %outputs) {
  %message = call ptr @rt.run_interruptible(
    ptr @model, ptr %session, ptr %inputs, ptr %outputs, ptr @model.why)
  ret ptr %message
}

define void @${prefix}_release_shape(ptr %shape) {
  call void @rt.release_one(ptr %shape)
  ret void
}
