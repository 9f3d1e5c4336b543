"""Judges one value: whether it is a placeholder, a piece of code, an ordinary word, or could be a credential."""

import re

# One word, so that it is valid wherever a value was: in a string, a comment, a URL or a shell's assignment.
MASK = "REDACTED_BY_SIDECAR"

# A generated password may look like one of these by chance.
_TEMPLATE = re.compile(
    r"^(?:\$\(|<%|\{?#\{|%\(|\.{1,2}/|~/)|\$\{|\{\{|"
    r"^(?:\$[a-z_][\w.:]*|%\w+%?|[:@][a-z_]+|[<\[({].*[>\])}]|<[a-z_-]+|\[[a-z_-]+|\{[a-z_.]+)$|"
    r"<[a-z][\w -]*>|\{[\w. ]*(?:![rs])?\}|^\w+\?$",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"^(?:\w+://|(?:arn|vault|env|file|op|ssm):|ENC[(\[])|^\$?\{+[\w.]+\}+$|\[[^\[\]]{0,40}(?-i:a-z|A-Z|0-9)|"
    r"…|\.\.\.|\*\*\*|•••|xxxx|0{8}|example|change_?-?(?:me|this|it)|placeholder|"
    r"redacted|^(?:your|replace|insert)[a-z_-]{2}|"
    r"(?<![a-z0-9])(?:your|dummy|fake|sample|todo|tbd|here|replace|insert|xxx)(?![a-z0-9])",
    re.IGNORECASE,
)
# `$` and then a mix of cases and digits is a password, not a variable.
_DOLLAR_FIRST = re.compile(r"\$(?=.*[a-z])(?=.*[A-Z])(?=.*\d[A-Za-z])\w+")
_TIME_OR_VERSION = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T_ ][\d:.,-]{2,18}(?:Z|UTC|\+[\d:]+)?)?|\d{8}T\d{4,6}Z?|\d\d?[./]\d\d?[./]\d{4}|"
    r"\d\d?:\d\d(?::\d\d)?|(?:\d{1,4}(?:ms|[ywdhms]))+|P(?:T?\d{1,4}[YMWDHS])+|"
    r"v?\d+(?:\.\d+)+(?:[-+][a-z][\w.]*)?|[\^~>=<]+\d[\d.x]*|[\d.]+(?::\d+)+(?:/[a-z]+)?"
)
_NOT_A_SECRET = re.compile(
    r"(?-i:[a-z]{3,}+[A-Za-z_]*+(?:[<>=|:+]{1,2}(?:[a-z_]{3,}+|\d{1,5}+))+|![a-z]+)|"  # a rule, or YAML's tag
    r"\d{1,4}\+?(?:[-\u2013.]+\d{1,4})?(?:-?(?:char|bit|byte|digit|day|hour|min|sec|week|month|year|word)[a-z-]*)?|"
    r"\d{1,3}(?:-[a-z]{3,})+|[a-z]{3,}(?:[-/][a-z]+)*-\d{1,3}(?:-[a-z]+)+|"  # a measure
    r"(?-i:[A-Z]{2,10}-\d{1,6})|#\d+|CVE-[\d-]+|"  # a ticket
    r"[\w.+-]+@[a-z][a-z-]+(?:\.[a-z-]+)*\.(?:com|org|net|io|dev|[a-z]{2})|"
    r"[\w./-]+\.(?:txt|json|ya?ml|toml|env|pem|key|crt|p12|md|py|[jt]s|conf|ini|kdbx|gpg|age|enc|html)|"
    r"(?:(?:sha|md|aes|rsa|hs|rs|es|ps|base|utf|u?int|float|pkcs|x|ed|oauth|argon|pbkdf|rfc|nist|tls|iso|[bs]crypt|scram|hmac|"
    r"gcm|cbc|jwt|uuid|hex|s3|k8s|1password)[-_#]?v?\d{0,5}(?:id|url|i|d)?[-_+/]?(?:[a-z]{4,}ed)?)+|"
    r"\$(?:2[abxy]|argon2\w*|scrypt|pbkdf2[\w-]*|[156])\$.*|"  # the hash of a password
    r"[a-z]:\\.*|\W+",
    re.IGNORECASE,
)
_PLACE = re.compile(r"/?[a-z_.-]++\d{0,2}+[a-z_.-]*+(?:/[A-Za-z_.#-]*+\d{0,4}+[a-z_.-]*+)+|/[a-z][\w.-]{0,15}")
_ROUTE = re.compile(r"(?:/(?:[A-Z]?[a-z_.-]{2,}+\d?|v\d[\d.]*+)){2,}/?")
# Words and numbers, as in `projects/1234567/secrets/oauth/versions/3`.
_RESOURCE = re.compile(r"/{0,2}[a-z]{3,}+(?=[^/]*+/[^/]++/)(?:[/_.-](?:[a-z]{2,}+|[A-Z]{2,}+|v?\d++)\d?)++")
_ERROR_CODE = re.compile(r"[A-Za-z]++(?:[_.-][A-Za-z]++)*+[_.-]\d{3}|[A-Z]++(?:[_.-][A-Z]++)*+[_.-]?\d++")
_CODE = re.compile(
    r"[&*!@(]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*[(\[<].*|"
    r"[&*!@(]*[A-Za-z_$]+\d?(?:(?:\??\.|::|->|\|)[A-Za-z_$][\w$]*)+[!?]?"
)
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_ODD = re.compile(r"[\d!@#$%^+*]")
_HALF_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?:.{16}|(?=.*[a-z])(?=.*[A-Z])|(?:\d*[A-Za-z]+\d){3})")
_WORDS_AND_A_NUMBER = re.compile(r"(?:[a-z]{2,}[-_./:])+v?\d{1,4}(?:[-_./:][a-z]+)*")
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{6}|q[^u]|[jvx][b-dfgjkmnqvwxz]|[bcfgkmpwz][jqxz]")
_LONG_RUN = re.compile(r"(?=[A-Za-z]*+\d)[A-Za-z\d]{32,}=*|base64:.{32,}")
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Words joined as in a name, with a number at most here and there: `hashed_value`, `OAuth2Bearer`, `db-password-v2`.
_NAME = re.compile(r"[_$]{0,2}[A-Za-z][A-Za-z0-9]*(?:[_.-]+[A-Za-z0-9]+)*_{0,2}")
_ABOUT_CREDENTIALS = re.compile(r"passw|secret|token|key|hash|cred|auth|pwd|bytes|array|string|buffer", re.IGNORECASE)
_STOCK_WORDS = """
    password passwort passwd passphrase pass pwd pw word phrase secret token key api access refresh auth client app
    user username name login admin root guest test testing demo dev local default db database my our the a an is this
    some any new old other another very super top ultra really so not no strong secure safe long random plain text
    foo bar baz qux abc def xyz qwerty asdf hello world value string sql mysql postgres redis mongo rabbit jwt session
    cookie shh keyboard cat good bad wrong invalid valid correct current proxy id code shared private signing consumer
    bearer of me it goes first second one two tiger sekrit little cool awesome
"""
_STOCK = re.compile("(?:" + "|".join(sorted(_STOCK_WORDS.split(), key=len, reverse=True)) + ")++|s*h{3,}(?:ared)?\\w*")
_COUNTING = re.compile(r"\d?|0?1?23(?:4(?:5(?:6(?:7(?:8(?:90?)?)?)?)?)?)?|456|789")
_LOOKALIKES = str.maketrans("0134$@", "oieasa")
_DESCRIPTIVE = re.compile(
    r"\w+(?:ed|ly|[ai]ble|ory|ary|ive|ous|ing|al|[ts]ions?|ment|less|[ae]nt|[ae]nce|ity|ic|ful|ten|wise|where|thing)|"
    r"\w+(?:case|field|match|text|words?)|kubernetes|terraform|keycloak|"
    r"(?:un|non|auto|pre)\w+|"
    r"string|boolean|number|integer|object|buffer|varchar|bytes|false|hidden|blank|empty|absent|unset|never|always|"
    r"obsolete|complex|simple|separate|whatever|ditto|below|above|keychain|keyring|keystore|keepass\w*|lastpass|"
    r"bitwarden|dashlane|doppler|vault|prompt|stdin|plaintext|cleartext|ciphertext|insecure|overdue|withheld|"
    r"minimum|maximum|redacted|disable|require|rotate|enabled?|forbidden|chosen|stolen|broken|frozen|nothing|"
    r"erforderlich|unbekannt|obligatoire|obligatorio",
    re.IGNORECASE,
)


def is_placeholder(value: str) -> bool:
    """Whether it stands for a value, or is a thing of another kind: a date, a version, a port, a file."""
    if _DOLLAR_FIRST.fullmatch(value):
        return False
    if _PLACEHOLDER.search(value) or len(set(value.lower())) == 1 or _TIME_OR_VERSION.fullmatch(value):
        return True
    if _ROUTE.fullmatch(value) or _RESOURCE.fullmatch(value) or (_TEMPLATE.search(value) and not _is_scrambled(value)):
        return True
    if is_random(value) or _is_scrambled(value) or len(value) > 200:
        return False
    return bool(_NOT_A_SECRET.fullmatch(value) or _PLACE.fullmatch(value) or _is_variable(value))


def is_stock(value: str, *, numbered: bool) -> bool:
    """Whether manuals print it: `mysecretpassword`, `keyboard cat` and, if `numbered`, `password123`."""
    value = value.replace("p@ss", "pass")
    if len(value) > 60 or not re.fullmatch(r"[A-Za-z0-9 _.-]+", value):
        return False
    numbers = re.findall(r"\d+", value)
    is_contrived = numbers and value != value.lower() and value != value.upper()
    if is_contrived or (numbers and not (numbered and all(map(_COUNTING.fullmatch, numbers)))):
        return False
    words = re.findall("[a-z]+", value.lower())
    return all(map(_STOCK.fullmatch, words))


def is_toy(value: str) -> bool:
    """Whether it is too simple for a system that has any rule for passwords: `letmein`, `not_bacon`, `rapunz3l`."""
    if "12345678" in value:
        return True
    if _is_scrambled(value) or _is_unpronounceable(value):
        return False
    if not re.search(r"\d", value):
        return not is_random(value) and not re.search(r"[a-z].*[A-Z].*[!@#$%^&*]|[A-Z].*[!@#$%^&*].", value)
    if value != value.lower():
        return False
    has_a_number = not all(map(_COUNTING.fullmatch, re.findall(r"\d+", value)))
    is_about_itself = is_stock(value.translate(_LOOKALIKES), numbered=True) or is_about_credentials(value)
    return (is_about_itself and not is_random(value.replace("0", "o"))) or not (has_a_number or is_random(value))


def is_password(value: str) -> bool:
    """For a value that is no placeholder, and stands where a password would."""
    if " " in value:
        # A label, a message or the code between two strings. Only a few plain words can be a passphrase.
        return bool(re.fullmatch(r"[a-z]{4,}(?: [a-z]{4,}){3,6}", value)) and not is_about_credentials(value)
    if not value.isascii():
        return re.search("[a-z].*[0-9]", value) is not None
    if is_name(value):
        return not is_about_credentials(value)
    if value.isalpha():
        return looks_like_a_password(value) or not (is_descriptive(value) or is_about_credentials(value))
    is_whole = value.count("(") == value.count(")") and value.count("[") == value.count("]")
    return not (is_whole and is_expression(value) and (value.endswith((")", "]")) or not has_digit_or_sign(value)))


def looks_like_a_password(value: str) -> bool:
    """Whether it would be taken for one wherever it stood."""
    if " " in value or not value.isascii() or is_expression(value):
        return False
    if is_random(value) or _is_scrambled(value) or _is_unpronounceable(value):
        return True
    is_worded = is_name(value) or _WORDS_AND_A_NUMBER.fullmatch(value) or _ERROR_CODE.fullmatch(value)
    return not is_worded and has_digit_or_sign(value.rstrip("!")) and re.search("[A-Za-z]", value) is not None


def is_key(value: str) -> bool:
    """A key is made by a machine, so words, however they are joined, are none."""
    if " " in value or not value.isascii() or is_name(value) or _WORDS_AND_A_NUMBER.fullmatch(value):
        return False
    return is_random(value) or _HALF_RANDOM.match(value) is not None


def has_digit_or_sign(value: str) -> bool:
    return _ODD.search(value) is not None


def is_expression(value: str) -> bool:
    """A call, an index, a type or an attribute."""
    if not _CODE.fullmatch(value) or _is_scrambled(value):
        return False
    return not is_random(value) or bool(re.search(r"[(\[]", value) and not re.search(r".[!@#$%^]", value))


def is_name(value: str) -> bool:
    """Whether it is two or more words, joined as a programmer joins them."""
    if not _NAME.fullmatch(value) or is_random(value) or _is_unpronounceable(value):
        return False
    pieces = _PIECES.findall(value)
    numbers = [piece for piece in pieces if piece.isdigit()]
    if not numbers:
        return 1 < len(pieces) <= len(value) / 3
    is_plain = len(numbers) == 1 and (len(numbers[0]) == 1 or numbers[0] in ("16", "32", "64", "256", "512"))
    return is_plain and len(pieces) > 2 and ("_" in value or is_about_credentials(value))


def is_about_credentials(value: str) -> bool:
    return _ABOUT_CREDENTIALS.search(value) is not None


def is_descriptive(word: str) -> bool:
    """Whether a plain word says something about a password, as `mandatory` does."""
    return _DESCRIPTIVE.fullmatch(word) is not None and not _is_unpronounceable(word)


def is_random(value: str) -> bool:
    """Whether letters of both cases and digits take turns as they do in a generated key, and never do in words."""
    if len(value) < 12 or " " in value:
        return False
    pieces = _PIECES.findall(value[:200])
    short = sum(len(piece) <= 2 or piece.isdigit() for piece in pieces)
    if (short >= 5 and 2 * short >= len(pieces)) or (_LONG_RUN.fullmatch(value) and _has_no_words(value)):
        return True
    return short >= 3 and not value.islower() and sum(map(len, pieces)) < 3 * len(pieces)


def _is_scrambled(value: str) -> bool:
    """Whether signs stand among letters that make no words, unlike those of a template or of code."""
    if " " in value or value.islower() or value.isupper() or not re.search(r"[^\w.]", value):
        return False
    pieces = _PIECES.findall(value[:200])
    changes = re.findall(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])|[A-Z](?=\d|[A-Z][a-z])|[!#%^&*~@;?+=|]", value[:200])
    return len(pieces) >= 4 and len(changes) >= 2 and sum(map(len, pieces)) < 2.5 * len(pieces)


def _is_unpronounceable(value: str) -> bool:
    """Whether it is many letters that make no words, however they are joined."""
    return len(value) >= 12 and value.isalpha() and _has_no_words(value)


def _has_no_words(value: str) -> bool:
    pieces = [piece.lower() for piece in _PIECES.findall(value[:200]) if piece.isalpha()]
    without_vowels = sum(not re.search("[aeiouy]", piece) for piece in pieces)
    return without_vowels >= 2 or any(map(_CONSONANTS.search, pieces))


def _is_variable(value: str) -> bool:
    return _VARIABLE.fullmatch(value) is not None and not re.search(r"\d{3}", value)
