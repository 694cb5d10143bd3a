; One call of a model: its inputs are checked, it runs, and what it left is freed.

@rt.never = private constant i32 0
@rt.no_tensors = private constant [31 x i8] c"the inputs or outputs are NULL\00"

declare {i64, i1} @llvm.umul.with.overflow.i64(i64, i64)

; Null, or why the call failed. Its loops stop once the i32 at %stop, if any, is not 0.
define ptr @rt.run(ptr %model, ptr %session, ptr %inputs, ptr %outputs, ptr %stop, ptr %why) {
start:
  %call = alloca %rt.Call
  %count.at = getelementptr %rt.Model, ptr %model, i64 0, i32 1
  %count = load i64, ptr %count.at
  %checked = alloca %rt.Tensor, i64 %count
  %no_outputs = icmp eq ptr %outputs, null
  br i1 %no_outputs, label %refuse, label %clear
clear:
  call void @rt.reset_outputs(ptr %model, ptr %outputs, i1 false)
  %unopened = load atomic ptr, ptr %why monotonic, align 8
  %no_session = icmp eq ptr %session, null
  br i1 %no_session, label %refuse, label %look
look:
  %takes_inputs = icmp ne i64 %count, 0
  %no_inputs = icmp eq ptr %inputs, null
  %missing = and i1 %takes_inputs, %no_inputs
  br i1 %missing, label %refuse, label %prepare
prepare:
  %prepared = call i1 @rt.session.prepare(ptr %session)
  br i1 %prepared, label %begin, label %refuse
refuse:
  %refusal = phi ptr [@rt.no_tensors, %start], [%unopened, %clear], [@rt.no_tensors, %look],
    [@rt.no_memory, %prepare]
  ret ptr %refusal
begin:
  %fields = load %rt.Session, ptr %session
  %heap = extractvalue %rt.Session %fields, 2
  %pool = extractvalue %rt.Session %fields, 3
  %mode = extractvalue %rt.Session %fields, 7
  %endless = icmp eq ptr %stop, null
  %flag = select i1 %endless, ptr @rt.never, ptr %stop
  %call.1 = insertvalue %rt.Call zeroinitializer, ptr %session, 1
  %call.2 = insertvalue %rt.Call %call.1, ptr %heap, 2
  %call.3 = insertvalue %rt.Call %call.2, ptr %pool, 3
  %call.5 = insertvalue %rt.Call %call.3, ptr %outputs, 5
  %call.6 = insertvalue %rt.Call %call.5, ptr %flag, 6
  %call.7 = insertvalue %rt.Call %call.6, i32 %mode, 7
  store %rt.Call %call.7, ptr %call
  %wanted.at = getelementptr %rt.Model, ptr %model, i64 0, i32 2
  %wanted = load ptr, ptr %wanted.at
  br label %each
each:
  %index = phi i64 [0, %begin], [%index.next, %check]
  %more = icmp ult i64 %index, %count
  br i1 %more, label %check, label %enter
check:
  %input = getelementptr %rt.Input, ptr %wanted, i64 %index
  %given = getelementptr %rt.Tensor, ptr %inputs, i64 %index
  %tensor = getelementptr %rt.Tensor, ptr %checked, i64 %index
  call ptr @memcpy(ptr %tensor, ptr %given, i64 24)
  %valid = call i1 @rt.check_input(ptr %call, ptr %input, ptr %tensor)
  %index.next = add i64 %index, 1
  br i1 %valid, label %each, label %failed
enter:
  %function = load ptr, ptr %model
  %succeeded = call i1 %function(ptr %call, ptr %checked)
  br i1 %succeeded, label %end, label %failed
failed:
  call void @rt.fail(ptr %call, ptr @rt.no_memory)  ; the one failure that needs no message
  call void @rt.reset_outputs(ptr %model, ptr %outputs, i1 true)
  %message = load ptr, ptr %call
  br label %end
end:
  %result = phi ptr [null, %enter], [%message, %failed]
  call void @rt.end_call(ptr %call)
  ret ptr %result
}

define i1 @rt.check_input(ptr %call, ptr %input.at, ptr %tensor.at) {
start:
  %input = load %rt.Input, ptr %input.at
  %sizes = extractvalue %rt.Input %input, 0
  %wanted.rank = extractvalue %rt.Input %input, 1
  %wanted.type = extractvalue %rt.Input %input, 2
  %element = extractvalue %rt.Input %input, 3
  %mismatch = extractvalue %rt.Input %input, 4
  %impossible = extractvalue %rt.Input %input, 5
  %tensor = load %rt.Tensor, ptr %tensor.at
  %data = extractvalue %rt.Tensor %tensor, 0
  %shape = extractvalue %rt.Tensor %tensor, 1
  %rank = extractvalue %rt.Tensor %tensor, 2
  %type = extractvalue %rt.Tensor %tensor, 3
  %same_rank = icmp eq i32 %rank, %wanted.rank
  %same_type = icmp eq i32 %type, %wanted.type
  %alike = and i1 %same_rank, %same_type
  br i1 %alike, label %axes, label %differs
axes:
  ; %extent leaves out the sizes of 0, since strides are made from the others.
  %axis = phi i32 [0, %start], [%axis.next, %multiply]
  %count = phi i64 [1, %start], [%count.next, %multiply]
  %extent = phi i64 [1, %start], [%extent.next, %multiply]
  %more = icmp slt i32 %axis, %rank
  br i1 %more, label %look, label %contents
look:
  %no_shape = icmp eq ptr %shape, null
  br i1 %no_shape, label %invalid, label %compare
compare:
  %size.at = getelementptr i64, ptr %shape, i32 %axis
  %size = load i64, ptr %size.at
  %wanted.at = getelementptr i64, ptr %sizes, i32 %axis
  %wanted = load i64, ptr %wanted.at
  %open = icmp slt i64 %wanted, 0
  %equal = icmp eq i64 %size, %wanted
  %fits = or i1 %open, %equal
  br i1 %fits, label %multiply, label %differs
multiply:
  %factor = call i64 @llvm.umax.i64(i64 %size, i64 1)
  %product = call {i64, i1} @llvm.umul.with.overflow.i64(i64 %extent, i64 %factor)
  %extent.next = extractvalue {i64, i1} %product, 0
  %wrapped = extractvalue {i64, i1} %product, 1
  %large = icmp ugt i64 %extent.next, u0x1000000000000
  %too_large = or i1 %wrapped, %large
  %count.next = mul i64 %count, %size
  %axis.next = add i32 %axis, 1
  br i1 %too_large, label %invalid, label %axes
contents:
  %no_data = icmp eq ptr %data, null
  %has_elements = icmp ne i64 %count, 0
  %lacking = and i1 %no_data, %has_elements
  br i1 %lacking, label %invalid, label %valid
valid:
  %mode.at = getelementptr %rt.Call, ptr %call, i64 0, i32 7
  %mode = load i32, ptr %mode.at
  %plain = icmp eq i32 %mode, 0
  br i1 %plain, label %done, label %guard
guard:
  %bytes = mul i64 %count, %element
  %copy = call ptr @rt.allocate(ptr %call, i64 %bytes)
  %no_copy = icmp eq ptr %copy, null
  br i1 %no_copy, label %done, label %move
move:
  call ptr @memcpy(ptr %copy, ptr %data, i64 %bytes)
  store ptr %copy, ptr %tensor.at
  br label %done
done:
  ret i1 true
differs:
  call void @rt.fail(ptr %call, ptr %mismatch)
  ret i1 false
invalid:
  call void @rt.fail(ptr %call, ptr %impossible)
  ret i1 false
}

; Leaves each output with only its element type. With %release, what it held is freed first.
define void @rt.reset_outputs(ptr %model, ptr %outputs, i1 %release) {
start:
  %count.at = getelementptr %rt.Model, ptr %model, i64 0, i32 3
  %count = load i64, ptr %count.at
  %types.at = getelementptr %rt.Model, ptr %model, i64 0, i32 4
  %types = load ptr, ptr %types.at
  %given = icmp ne ptr %outputs, null
  br i1 %given, label %each, label %done
each:
  %index = phi i64 [0, %start], [%index.next, %reset]
  %output = getelementptr %rt.Tensor, ptr %outputs, i64 %index
  %more = icmp ult i64 %index, %count
  br i1 %more, label %visit, label %done
visit:
  br i1 %release, label %free, label %reset
free:
  %shape.at = getelementptr %rt.Tensor, ptr %output, i64 0, i32 1
  %shape = load ptr, ptr %shape.at
  call void @rt.release_one(ptr %shape)
  br label %reset
reset:
  %type.at = getelementptr i32, ptr %types, i64 %index
  %type = load i32, ptr %type.at
  %empty = insertvalue %rt.Tensor zeroinitializer, i32 %type, 3
  store %rt.Tensor %empty, ptr %output
  %index.next = add i64 %index, 1
  br label %each
done:
  ret void
}
