/* The git.exe that wine.py puts on the PATH, for want of a Windows git: it has wine run Linux's git.
 *
 * wine's pipes do not reach a Linux program, so the streams pass through files. Paths work only on drive Z, which is
 * Linux's root. It is in C because Python takes many times as long to start, and a test runs git often.
 */

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

typedef LONG(WINAPI *Spawn)(char **words, int wait);

static char SCRIPT[] = "files=$1; cd \"$2\" && shift 2 && env -i PATH=\"$PATH\" \"$@\" "
                       "<\"$files.in\" >\"$files.out\" 2>\"$files.err\"";
/* Any other command may have inherited an input that never ends. */
static const char *READS_INPUT[] = {"--stdin", "--revs", "--index-info", "--batch", "--pathspec-from-file=-",
                                    "fast-import", "mktree", NULL};
static const char *PASSED_ON[] = {"GIT_", "SIDECAR_", "XDG_", "LC_ALL=", "HOME=", NULL};

static int starts_with_any(const char *text, const char **starts) {
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0) return 1;
    return 0;
}

static char *for_linux(const wchar_t *wide) {
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = malloc(size + strlen("/dev/null"));
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    char *drive = strstr(text, "Z:"), *value = strrchr(text, '=') ? strrchr(text, '=') + 1 : text;
    if (drive && (drive[2] == '\\' || drive[2] == '/')) {
        memmove(drive, drive + 2, strlen(drive + 2) + 1);
        for (char *slash = drive; (slash = strchr(slash, '\\'));) *slash = '/';
    } else if (strcmp(value, "nul") == 0) {
        strcpy(value, "/dev/null");
    }
    return text;
}

static void copy(int from, int to) {
    static char block[65536];
    _setmode(from, _O_BINARY);
    _setmode(to, _O_BINARY);
    for (int size; (size = _read(from, block, sizeof block)) > 0;) _write(to, block, size);
}

static int open_stream(const char *files, const char *ending) {
    char path[MAX_PATH];
    snprintf(path, sizeof path, "%s.%s", files, ending);
    return _open(path, _O_RDWR | _O_CREAT | _O_TEMPORARY, 0600);
}

int wmain(int count, wchar_t **arguments, wchar_t **variables) {
    char files[MAX_PATH / 2];
    snprintf(files, sizeof files, "%s/%lu", FOLDER, GetCurrentProcessId());
    int input = open_stream(files, "in"), output = open_stream(files, "out"), errors = open_stream(files, "err");

    int variable_count = 0;
    while (variables[variable_count]) variable_count++;
    char *start[] = {"/bin/sh", "-c", SCRIPT, "sh", files, for_linux(_wgetcwd(NULL, 0))};
    char **words = calloc(ARRAYSIZE(start) + variable_count + count + 1, sizeof *words);
    char **next = (char **)memcpy(words, start, sizeof start) + ARRAYSIZE(start);
    for (; *variables; variables++)
        if (starts_with_any(for_linux(*variables), PASSED_ON)) *next++ = for_linux(*variables);
    *next++ = "git";
    for (int index = 1; index < count; index++)
        if (starts_with_any(*next++ = for_linux(arguments[index]), READS_INPUT)) copy(0, input);

    int status = ((Spawn)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp"))(words, TRUE);
    copy(output, 1);
    copy(errors, 2);
    return status;
}
