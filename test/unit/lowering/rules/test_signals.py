import numpy as np
import pytest

from support import iota, run_node

# With constant lengths a transform is a matrix product, and otherwise an FFT.
each_form = pytest.mark.parametrize(
    "form", [{"constant": [1, 2, 3]}, {"dynamic": True}], ids=["product", "fft"]
)


def pairs(z):
    return np.stack([z.real, z.imag], -1)


@each_form
@pytest.mark.parametrize("length", [None, 3, 4, 9])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_dft_agrees_with_numpy(name, length, form):
    z = np.sin(iota(5, 2, dtype=np.float64)) + 1j * iota(5, 2)
    x, z = (pairs(z)[..., :1], z.real) if name == "rfft" else (pairs(z), z)
    options = {"inverse": int(name[0] == "i"), "onesided": int("r" in name), **form}
    y = run_node("DFT", [x, length and np.int64(length), np.int64(-3)], **options)
    want = pairs(getattr(np.fft, name)(z, length, 0))
    np.testing.assert_allclose(y, want[..., :1] if name == "irfft" else want, atol=1e-12)


def test_a_long_transform_needs_no_square_matrix():
    y = run_node("DFT", [np.ones((100_000, 1), np.float32)], onesided=1)
    np.testing.assert_allclose(y[:2], [[100_000, 0], [0, 0]], atol=0.05)


def test_the_default_axis_is_1_before_opset_20():
    y = run_node("DFT", [iota(1, 2, 2, 1)], opset=17)
    np.testing.assert_allclose(y[0, ..., 0], [[4, 6], [-2, -2]])


@each_form
def test_stft_drops_a_last_partial_frame(form):
    y = run_node("STFT", [iota(1, 7, 1), np.int64(3), np.float32([1, 10])], **form)
    np.testing.assert_allclose(y[0], pairs(np.array([[21, -19], [54, -46]])), atol=1e-5)


@each_form
def test_an_empty_batch(form):
    assert run_node("DFT", [iota(0, 4, 1)], **form).shape == (0, 4, 2)


@pytest.mark.parametrize("constant", [[], [0]])
@pytest.mark.parametrize(
    ("name", "options", "want"),
    [
        ("HannWindow", {}, [0, 0.5, 1, 0.5]),
        ("HannWindow", {"periodic": 0}, [0, 0.75, 0.75, 0]),
        ("HammingWindow", {}, [0.08, 0.54, 1, 0.54]),
        ("HammingWindow", {"opset": 17}, [4 / 46, 25 / 46, 1, 25 / 46]),
        ("BlackmanWindow", {}, [0, 0.34, 1, 0.34]),
    ],
)
def test_windows(name, options, want, constant):
    y = run_node(name, [np.int32(4)], constant=constant, **options)
    np.testing.assert_allclose(y, want, atol=1e-6)


@pytest.mark.parametrize("constant", [[], range(5)])
def test_mel_triangles(constant):
    operands = [np.int64(2), np.int64(16), np.int64(8000), np.float32(0), np.float32(4000)]
    y = run_node("MelWeightMatrix", operands, constant=constant)
    assert y.T.tolist() == [[1, 0.5, 0, 0, 0, 0, 0, 0, 0], [0, 0.5, 1, 0.5, 0, 0, 0, 0, 0]]


def test_stft_of_a_signal_without_its_last_axis():
    y = run_node("STFT", [np.float32([[1, 2, 4]]), np.array(1), None, np.array(2)], constant=(1, 3))
    np.testing.assert_allclose(y[0, :, :, 0], [[3, -1], [6, -2]], atol=1e-6)
