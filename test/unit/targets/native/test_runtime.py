"""The runtime and the JIT, on models written as LLVM IR."""

import copy
import gc
import os
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from native_support import endless, in_child, of_integer, scaled_root

from xdsl_onnx import Error
from xdsl_onnx.targets.native import codegen
from xdsl_onnx.targets.native.machine import Machine
from xdsl_onnx.targets.native.runtime.session import Session

X = np.arange(300, dtype=np.float32)
Y = 3 * np.sqrt(X)
forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def jit(translated, threads=1):
    return codegen.jit(translated, Machine.host(), threads)


@pytest.fixture(scope="module")
def code():
    return codegen.load(scaled_root(), Machine.host())


@pytest.mark.parametrize("threads", [1, 2, 5, None])
def test_any_count_of_threads_does_each_task(code, threads):
    model = Session(code, threads)
    for size in (0, 1, 2, 3, 7, 300):
        np.testing.assert_array_equal(model([X[:size]])[0], Y[:size], strict=True)


def test_inputs_may_be_named_strided_unaligned_lists_or_dlpack(code):
    class Foreign:
        def __dlpack__(self, **options):
            return X.__dlpack__(**options)

    model = Session(code)
    unaligned = np.frombuffer(b"-" + X.tobytes(), np.float32, offset=1)
    for x in (X.repeat(2)[::2], unaligned, X.astype(">f4"), X.tolist(), Foreign()):
        np.testing.assert_array_equal(model({"x": x})[0], Y)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([X.astype(float)], r"input 'x' must be float32\[\?\], not float64\[300\]"),
        ([X[None]], r"must be float32\[\?\], not float32\[1,300\]"),
        ([], "0 inputs were given for 1"),
        ({"z": X}, "there is no input 'z'"),
        ([X - 1], "node 'scale': is negative"),
        ([200 - X], "node 'scale': is negative"),
    ],
)
def test_a_model_can_be_called_again_after_an_error(code, inputs, message):
    model = Session(code, 2)
    with pytest.raises(Error, match=message):
        model(inputs)
    np.testing.assert_array_equal(model([X])[0], Y)


def test_outputs_belong_to_the_caller_and_outlive_the_model():
    model = jit(scaled_root(), 2)
    first, second = model([X])[0], model([X * 4])[0]
    first += 1
    del model
    gc.collect()
    np.testing.assert_array_equal([first, second], [Y + 1, Y * 2])


def test_memory_goes_back_with_the_last_output_or_copy(code):
    def mapped():
        return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()

    gc.collect()
    before, model = mapped(), copy.copy(Session(code, 1))
    outputs = [model([X])[0] for _ in range(50)]
    del model, outputs[::2]
    assert mapped() - before > 200 << 20 and np.array_equal(outputs, [Y] * 25)
    outputs.clear()
    assert mapped() - before < 200 << 20


def test_the_weights_are_read_where_they_are():
    translated = scaled_root()
    model = jit(translated)
    translated.weights.view(np.float32)[0] = 5
    assert model([X])[0][4] == 10


def test_seeds_repeat_with_the_session_and_differ_otherwise(code):
    def drawn(seed):
        model = Session(code, 1, seed)
        return [int(model([X])[1]) for _ in range(3)]

    assert drawn(5) == drawn(5)
    assert len({*drawn(0), *drawn(1), *drawn(-1)}) == 9


def test_many_threads_may_call_one_model(code):
    model = Session(code, 2)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda start: model([X[start:]])[0], range(300)))
    for start, result in enumerate(results):
        np.testing.assert_array_equal(result, Y[start:])


@forks
def test_a_fork_may_call_the_model_and_drop_its_outputs(code):
    model = Session(code, 3)
    outputs = model([X])

    def child():
        outputs.clear()
        return all(np.array_equal(model([X])[0], Y) for _ in range(20))

    assert in_child(child) == 0


def test_calls_of_changing_sizes_with_errors_leak_nothing(code):
    def resident_pages():
        return int(Path("/proc/self/statm").read_text().split()[1])

    def call(times):
        for index in range(times):
            try:
                model([(X, 20 - X)[index % 3 == 0][: index % 40]])
            except Error as error:
                assert "negative" in str(error)

    model = Session(code, 1)
    call(1000)
    before = resident_pages()
    call(20_000)
    assert resident_pages() - before < 100  # One block for each failure would be 180.


def test_an_allocation_that_cannot_be_is_an_error():
    body = """%block = call ptr @rt.allocate(ptr %call, i64 %x)
      %address = ptrtoint ptr %block to i64
      %y = and i64 %address, 63
      %failed = icmp eq ptr %block, null
      br i1 %failed, label %fail, label %done
    done:"""
    model = jit(of_integer(body))
    for size in (-1, 2**63 - 1, 2**55):
        with pytest.raises(Error, match="not enough memory"):
            model([size])
    assert [model([size])[0] for size in (0, 1, 100, 2**29)] == [0] * 4


@forks
@pytest.mark.parametrize(("mode", "inside", "outside"), [("end", 99, 100), ("start", 0, -1)])
def test_guard_pages_catch_a_read_outside_a_block(monkeypatch, mode, inside, outside):
    body = """%block = call ptr @rt.allocate(ptr %call, i64 100)
      %at = getelementptr i8, ptr %block, i64 %x
      %byte = load i8, ptr %at
      %y = zext i8 %byte to i64"""
    monkeypatch.setenv("XDSL_ONNX_GUARD", mode)
    model = jit(of_integer(body))
    assert model([inside])[0] == 255
    assert in_child(lambda: model([outside])) == -signal.SIGSEGV


@forks
def test_ctrl_c_ends_an_endless_loop():
    model = jit(endless())

    def child():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            model([1])
        return model([0])[0] == 7

    assert in_child(child) == 0


def test_c_functions_come_from_the_process_or_are_an_error():
    def calling(name):
        return of_integer(f"%y = call i64 @{name}(i64 %x)", f"declare i64 @{name}(i64)")

    assert jit(calling("labs"))([-4])[0] == 4
    with pytest.raises(Error, match="no loaded library has the C function 'acme_twice'"):
        jit(calling("acme_twice"))
