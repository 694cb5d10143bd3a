import numpy as np

from . import floats

_COMPLEX = (floats(2, 5) + 1j * floats(2, 5, seed=1)).astype(np.complex64)

CASES = {
    "complex": [(floats(2, 3), floats(3)), (floats(dtype=np.float64), floats(2, dtype=np.float64))],
    "view_as_real": [(_COMPLEX,), (_COMPLEX.astype(np.complex128),)],
    "fft_fft": [(_COMPLEX,), (_COMPLEX, 3, 0), (floats(6, dtype=np.float64), 4, -1, "ortho")],
}
REFUSED = {"view_as_real": [(floats(2),)], "fft_fft": [(_COMPLEX, 0)]}
