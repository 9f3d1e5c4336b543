"""Makes a folder that only this user can enter. It needs only the standard library.

On Windows, Python ignores the mode before 3.11.10 and 3.12.4. Later ones admit the folder's owner, who in an
administrator's terminal is not the user, so the user's own editor would be shut out.
"""

import sys
from contextlib import ExitStack
from pathlib import Path


def make_private_folder(folder: Path, *, exist_ok: bool = False) -> None:
    try:
        _make(folder)
    except OSError:
        if not (exist_ok and folder.is_dir()):
            raise


if sys.platform == "win32":
    _QUERY, _USER, _REVISION = 8, 1, 1
    # Nothing from above, and all rights, handed down, for the system, the administrators and the user.
    _RIGHTS = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;{user})"

    def _make(folder: Path) -> None:
        import ctypes
        from ctypes import byref, c_void_p, wintypes

        class Attributes(ctypes.Structure):
            _fields_ = (("size", wintypes.DWORD), ("rights", c_void_p), ("is_inherited", wintypes.BOOL))

        def check(succeeded: int) -> None:
            if not succeeded:
                error = ctypes.WinError(ctypes.get_last_error())
                error.filename = str(folder)
                raise error

        kernel, security = (ctypes.WinDLL(name, use_last_error=True) for name in ("kernel32", "advapi32"))
        this_process, token, user, rights = c_void_p(-1), c_void_p(), wintypes.LPWSTR(), c_void_p()
        answer = (c_void_p * 32)()
        with ExitStack() as afterwards:
            check(security.OpenProcessToken(this_process, _QUERY, byref(token)))
            afterwards.callback(kernel.CloseHandle, token)
            check(security.GetTokenInformation(token, _USER, answer, ctypes.sizeof(answer), byref(wintypes.DWORD())))
            check(security.ConvertSidToStringSidW(c_void_p(answer[0]), byref(user)))
            afterwards.callback(kernel.LocalFree, user)
            parse = security.ConvertStringSecurityDescriptorToSecurityDescriptorW
            check(parse(_RIGHTS.format(user=user.value), _REVISION, byref(rights), None))
            afterwards.callback(kernel.LocalFree, rights)
            check(kernel.CreateDirectoryW(str(folder), byref(Attributes(ctypes.sizeof(Attributes), rights, False))))

else:

    def _make(folder: Path) -> None:
        folder.mkdir(0o700)
