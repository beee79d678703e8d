"""The runtime's readers of data files, as `lf_numeric.h` declares them."""

import ctypes


class Numbers(ctypes.Structure):
    _fields_ = [
        ("values", ctypes.POINTER(ctypes.c_double)),
        ("rows", ctypes.c_size_t),
        ("columns", ctypes.c_size_t),
        ("warning", ctypes.c_char_p),
    ]

    def take(self, runtime):
        """Gives the rows, and frees them."""
        width = self.columns
        rows = [self.values[row * width : (row + 1) * width] for row in range(self.rows)]
        runtime.lfrt_free_numbers(ctypes.byref(self))
        return rows


def load_runtime(folder):
    folder.lfc("build", folder.write("main.mlang", "fn main() {}"), "-o", "out", "--device=cpu")
    runtime = ctypes.CDLL(folder.path / "out/lib/liblfrt.so")
    for function in runtime.lfrt_read_csv, runtime.lfrt_read_csv_column, runtime.lfrt_read_npy:
        function.restype = ctypes.c_char_p
    return runtime
