; For finding faults. With XDSL_ONNX_GUARD=end each block ends at a page that cannot be touched,
; and is only as aligned as its size. With XDSL_ONNX_GUARD=start it starts at one. A block starts
; out as NaN, and is unmapped when it is freed. Inputs are copied into such blocks.
;
;   1, end:    | ... header, data | guard |
;   2, start:  | ... header | guard | data ... |

@rt.guard.variable = private constant [16 x i8] c"XDSL_ONNX_GUARD\00"

declare ptr @getenv(ptr)
declare i32 @mprotect(ptr, i64, i32)
declare ptr @memset(ptr, i32, i64)

define i32 @rt.guard.mode() {
  %text = call ptr @getenv(ptr @rt.guard.variable)
  %unset = icmp eq ptr %text, null
  br i1 %unset, label %off, label %read
read:
  %letter = load i8, ptr %text
  switch i8 %letter, label %off [i8 101, label %end  i8 115, label %start]
off:
  ret i32 0
end:
  ret i32 1
start:
  ret i32 2
}

; The header of the block that holds %data, in any mode.
define ptr @rt.header(ptr %data, i32 %mode) {
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %data, i64 -64)
  %starts = icmp eq i32 %mode, 2
  %offset = select i1 %starts, i64 -65600, i64 -64
  %block = getelementptr i8, ptr %aligned, i64 %offset
  ret ptr %block
}

; The data of a new block, or null.
define ptr @rt.guard.take(i64 %bytes, i32 %mode) {
  %padded = add i64 %bytes, u0x2ffff
  %size = and i64 %padded, -65536
  %mapping = call ptr @rt.map(i64 %size)
  %failed = icmp eq ptr %mapping, null
  br i1 %failed, label %fail, label %place
fail:
  ret ptr null
place:
  %starts = icmp eq i32 %mode, 2
  %last = sub i64 %size, u0x10000
  %guard.offset = select i1 %starts, i64 u0x10000, i64 %last
  %guard = getelementptr i8, ptr %mapping, i64 %guard.offset
  call i32 @mprotect(ptr %guard, i64 u0x10000, i32 0)
  %back = sub i64 0, %bytes
  %data.offset = select i1 %starts, i64 u0x10000, i64 %back
  %data = getelementptr i8, ptr %guard, i64 %data.offset
  call ptr @memset(ptr %data, i32 255, i64 %bytes)
  %block = call ptr @rt.header(ptr %data, i32 %mode)
  %size.at = getelementptr %rt.Block, ptr %block, i64 0, i32 2
  store i64 %size, ptr %size.at
  %mapping.at = getelementptr %rt.Block, ptr %block, i64 0, i32 6
  store ptr %mapping, ptr %mapping.at
  ret ptr %data
}
