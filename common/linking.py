"""What LLVM does with a kernel's code.

Numba optimises every function together with all that it calls, wraps it for Python and turns it
into machine code. A helper five calls deep goes through that six times, and only the last result
ever runs. Here a helper stays a `Fragment`, and only the `Program` that Python calls is finished.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary


class Fragment(JITCodeLibrary):
    """LLVM code that is only ever linked into its callers."""

    @classmethod
    def from_bitcode(cls, codegen: Any, name: str, bitcode: bytes) -> "Fragment":
        fragment = cls(codegen, name)
        fragment._final_module = llvm.parse_bitcode(bitcode)
        fragment._finalize_final_module()
        return fragment

    def _optimize_functions(self, module: Any) -> None:
        # These are quick, and leave a fraction of the code for every caller to copy. They also
        # drop the callees' unused addresses in this process, which would keep it out of the cache.
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_dead_code_elimination_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(module, self.codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class Program(JITCodeLibrary):
    """Machine code that Python calls.

    It is optimised once. Numba's two earlier rounds remove reference counts, and kernels have none.
    """

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        passes, builder = self.codegen._module_pass_manager()
        passes.run(self._final_module, builder)
