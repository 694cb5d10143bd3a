; Weights are in the library, or in a file that all processes share.

@rt.weights.needed = private constant [45 x i8] c"the model needs the path of its weights file\00"
@rt.weights.inside = private constant [45 x i8] c"the model has its weights, and takes no file\00"
@rt.weights.unread = private constant [32 x i8] c"the weights file cannot be read\00"
@rt.weights.wrong = private constant [53 x i8]
  c"the weights file is cut short, or is another model's\00"

declare i32 @open(ptr, i32, ...)
declare i64 @lseek(i32, i64, i32)
declare i32 @close(i32)
declare i32 @memcmp(ptr, ptr, i64)

; Null, or why there are none.
define ptr @rt.session.find_weights(ptr %session, ptr %model, ptr %path) {
start:
  %weights.at = getelementptr %rt.Session, ptr %session, i64 0, i32 1
  %inside.at = getelementptr %rt.Model, ptr %model, i64 0, i32 5
  %inside = load ptr, ptr %inside.at
  %are_inside = icmp ne ptr %inside, null
  %no_path = icmp eq ptr %path, null
  br i1 %are_inside, label %own, label %file
own:
  store ptr %inside, ptr %weights.at
  %own.fault = select i1 %no_path, ptr null, ptr @rt.weights.inside
  ret ptr %own.fault
file:
  br i1 %no_path, label %fail, label %open
open:
  %fd = call i32 (ptr, i32, ...) @open(ptr %path, i32 u0x80000)  ; O_RDONLY | O_CLOEXEC
  %closed = icmp slt i32 %fd, 0
  br i1 %closed, label %fail, label %map
map:
  %size.at = getelementptr %rt.Model, ptr %model, i64 0, i32 6
  %size = load i64, ptr %size.at
  %length = call i64 @lseek(i32 %fd, i64 0, i32 2)  ; SEEK_END
  %mapping = call ptr @mmap(ptr null, i64 %size, i32 1, i32 1, i32 %fd, i64 0)  ; read, shared
  call i32 @close(i32 %fd)
  %unmapped = icmp eq ptr %mapping, inttoptr (i64 -1 to ptr)
  br i1 %unmapped, label %fail, label %measure
measure:
  %mapping.at = getelementptr %rt.Session, ptr %session, i64 0, i32 5
  store ptr %mapping, ptr %mapping.at
  %whole = icmp eq i64 %length, %size
  br i1 %whole, label %compare, label %fail
compare:
  %header.at = getelementptr %rt.Model, ptr %model, i64 0, i32 7
  %header = load ptr, ptr %header.at
  %order = call i32 @memcmp(ptr %mapping, ptr %header, i64 256)
  %same = icmp eq i32 %order, 0
  br i1 %same, label %done, label %fail
done:
  %weights = getelementptr i8, ptr %mapping, i64 256
  store ptr %weights, ptr %weights.at
  ret ptr null
fail:
  %fault = phi ptr [@rt.weights.needed, %file], [@rt.weights.unread, %open],
    [@rt.weights.unread, %map], [@rt.weights.wrong, %measure], [@rt.weights.wrong, %compare]
  ret ptr %fault
}
