"""Models for native code. Those written as LLVM IR test the runtime without the compiler."""

import os
import resource
import signal

import numpy as np
from onnx.numpy_helper import from_array

from support import parse_model
from xdsl_onnx.dialects import dtypes
from xdsl_onnx.dialects.functions import Port
from xdsl_onnx.dialects.specs import TensorSpec, onnx_type
from xdsl_onnx.targets.native.translated import Translated


def port(name, dtype, *shape, stands_for=None):
    return Port(name, onnx_type(TensorSpec(dtype, shape)), {}, stands_for)


def weights_of(values, dtype=np.float32):
    data = np.array(values, dtype).view(np.uint8)
    room = np.empty(data.size + 64, np.uint8)
    aligned = room[-room.ctypes.data % 64 :][: data.size]
    aligned[:] = data
    return aligned


_SCALE = """
@negative = private constant [26 x i8] c"node 'scale': is negative\\00"
declare float @sqrtf(float)

define internal i1 @element(ptr %call, ptr %env, i64 %i) {
  %pointers = load {ptr, ptr}, ptr %env
  %x = extractvalue {ptr, ptr} %pointers, 0
  %y = extractvalue {ptr, ptr} %pointers, 1
  %scratch = call ptr @rt.allocate(ptr %call, i64 100)
  %x.at = getelementptr float, ptr %x, i64 %i
  %value = load float, ptr %x.at
  %bad = fcmp olt float %value, 0.0
  br i1 %bad, label %fail, label %compute
fail:
  call void @rt.fail(ptr %call, ptr @negative)
  ret i1 false
compute:
  %weights = call ptr @rt.weights(ptr %call)
  %factor = load float, ptr %weights, align 64
  %root = call float @sqrtf(float %value)
  %scaled = fmul float %root, %factor
  %y.at = getelementptr float, ptr %y, i64 %i
  store float %scaled, ptr %y.at
  call void @rt.free(ptr %call, ptr %scratch)
  ret i1 true
}

define internal i1 @entry(ptr %call, ptr %inputs) {
  %env = alloca {ptr, ptr}
  %input = load {ptr, ptr}, ptr %inputs
  %shape = extractvalue {ptr, ptr} %input, 1
  %count = load i64, ptr %shape
  %bytes = shl i64 %count, 2
  %seed = call ptr @rt.allocate(ptr %call, i64 8)
  %drawn = call i64 @rt.next_seed(ptr %call)
  store i64 %drawn, ptr %seed
  call i1 @rt.output(ptr %call, i64 1, ptr %seed, i64 0, ptr %shape)
  %y = call ptr @rt.allocate(ptr %call, i64 %bytes)
  %pointers = insertvalue {ptr, ptr} %input, ptr %y, 1
  store {ptr, ptr} %pointers, ptr %env
  %ok = call i1 @rt.parallel(ptr %call, ptr @element, ptr %env, i64 %count)
  br i1 %ok, label %done, label %fail
fail:
  ret i1 false
done:
  %given = call i1 @rt.output(ptr %call, i64 0, ptr %y, i64 1, ptr %shape)
  ret i1 %given
}
"""


def scaled_root(factor=3, name="x"):
    """`factor * sqrt(x)`, a task for each element, and a seed. A negative element is an error."""
    outputs = [port("y", dtypes.F32, None), port("seed", dtypes.I64)]
    return Translated(_SCALE, weights_of([factor]), [port(name, dtypes.F32, None)], outputs)


def of_integer(body, declarations=""):
    """A model whose IR `body` makes the i64 `%y` of the i64 `%x`, or goes to `%fail`."""
    ir = f"""
{declarations}
define internal i1 @entry(ptr %call, ptr %inputs) {{
start:
  %data = load ptr, ptr %inputs
  %x = load i64, ptr %data
  {body}
  %result = call ptr @rt.allocate(ptr %call, i64 8)
  store i64 %y, ptr %result
  %given = call i1 @rt.output(ptr %call, i64 0, ptr %result, i64 0, ptr %result)
  ret i1 %given
fail:
  ret i1 false
}}
"""
    return Translated(ir, weights_of([]), [port("x", dtypes.I64)], [port("y", dtypes.I64)])


def endless():
    return of_integer("""
  br label %loop
loop:
  %go = call i1 @rt.go_on(ptr %call)
  %ends = icmp eq i64 %x, 0
  br i1 %go, label %check, label %fail
check:
  br i1 %ends, label %done, label %loop
done:
  %y = add i64 %x, 7""")


def classifier(seed=0):
    """An ONNX model with a convolution, a product and maths functions, and an input for it."""
    model = parse_model("""g (float[n,3,19,21] x) => (float[n,37] y) {
      c = Conv <pads = [1, 1, 1, 1]> (x, filters)
      [squash] t = Tanh (c)
      half = Cast <to = 10> (t)
      whole = Cast <to = 1> (half)
      p = GlobalAveragePool (whole)
      f = Flatten (p)
      m = MatMul (f, head)
      y = Softmax (m)
    }""")
    random = np.random.default_rng(seed)
    for name, shape in {"filters": (20, 3, 3, 3), "head": (20, 37)}.items():
        model.graph.initializer.append(from_array(random.normal(size=shape).astype("f"), name))
    return model, random.normal(size=(2, 3, 19, 21)).astype("f")


def in_child(function):
    """The exit status of a fork that calls `function`, or minus the signal that ended it."""
    if not (pid := os.fork()):
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.alarm(60)
        try:
            os._exit(0 if function() else 1)
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
