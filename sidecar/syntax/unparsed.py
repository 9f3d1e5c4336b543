"""The kinds of code file whose uses of a language's definitions are not read."""

from collections.abc import Mapping

# By an extension of the language whose definitions they can use.
_USERS = {
    ".py": ".pyx .pxd .pxi .sage .rpy .tac .wsgi .mako",
    ".js": ".html .htm .mdx .coffee .ejs .pug .hbs .marko .riot .gjs .gts .es6 .jsm .qml .erb",
    ".c": ".inc .def .tcc .txx .ixx .cppm .c++ .h++ .cu .cuh .m .mm .ino .s .asm .y .yy .l .ll .i .in .pyx .pxd .pxi"
    " .swift .zig",
    ".cs": ".razor .cshtml .xaml .axaml .aspx .ascx .csx .cake .tt .vb .vbhtml .fs .fsx",
    ".java": ".sc .sbt .groovy .gradle .clj .cljc .jsp .jspx .aj",
    ".rb": ".erb .haml .slim .jbuilder .builder .rabl .thor .podspec .arb",
    ".php": ".inc .module .install .theme .ctp .php5 .phpt",
    ".go": ".templ .s",
    ".rs": ".lalrpop",
    ".ex": ".heex .eex .leex",
    ".lua": ".luau .tl .fnl .moon .vim",
    ".sh": ".zsh .ksh",
    ".swift": ".m .mm",
}

REACHES: Mapping[str, tuple[str, ...]] = {
    extension: tuple(used for used, users in _USERS.items() if extension in users.split())
    for extension in " ".join(_USERS.values()).split()
}
