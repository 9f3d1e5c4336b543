"""Credentials are named by kind and line; what only looks like one passes."""

import random
import string

import pytest

from sidecar.secrets import find_secret
from sidecar.secrets.mask import mask
from tests.notes.notebook import GITHUB_TOKEN

BODY = "q7Rw2Lm9Xc4Vb8Nk1Jh6Gf3Ds5Ap0Zt7Yu2Io9Pe"
HEX = "3b2ec7f4a9" * 4
WORD = "Tr0ub" + "4dor"

SECRETS = {
    "a private key": [
        "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{BODY}\n",
        "-----BEGIN " + f"PRIVATE KEY-----\\n{BODY}",
        "-----BEGIN RSA " + f"PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: DES-EDE3-CBC,5F1A\n\n{BODY}\n",
    ],
    "a GitHub token": [GITHUB_TOKEN, f"`github_pat_{BODY}{BODY}`"],
    "an AWS access key": ["AKIA" + BODY[:16].upper()],
    "an Anthropic key": [f"sk-ant-api03-{BODY}"],
    "an OpenAI key": [f"(sk-proj-{BODY})", f"sk-{BODY}"],
    "a Slack token": ["xoxb" + f"-1234567890-{BODY}"],
    "a Stripe key": ["sk_live" + f"_{BODY[:24]}", "one\\nsk_live" + f"_{BODY[:24]}"],
    "a bearer token": [f"Authorization: Bearer {BODY}"],
    "a Google API key": [f"AIza{BODY[:35]}"],
    "a Telegram bot token": [f"123456789:AA{BODY[:33]}"],
    "a basic authorization": [f"Authorization: Basic {BODY}"],
    "a password in a URL": [
        "postgres://app:" + "s3cr3t@db.internal/app",
        "redis://:" + "swordfish@cache",
        "amqp://guest:" + "Xk29!vbq@localhost",
        "mysql://root:" + "p%40ssW0rd%21x@10.0.0.4/shop",
        f"amqp://app:{BODY[:9]}/{BODY[9:]}@mq",
    ],
    "a Groq key": ["gsk" + f"_{BODY}{BODY[:12]}"],
    "a Discord webhook": ["https://discord.com/api/" + f"webhooks/123456789012345678/{BODY}{BODY[:28]}"],
    "an authorization header": [f'"Authorization": "Token {HEX}"', f"HTTP_AUTHORIZATION='ApiKey {BODY}'"],
    "a token in a URL": [f"git clone https://{HEX}@github.com/a/b"],
    "a password in an argument": [
        "curl -s -u admin:" + "swordfish https://a.test",
        f"curl --user 'admin:{WORD}' https://a.test",
        f"mysql -u root -p{WORD} shop",
        f"run it with --db-password {WORD} once",
        "tool --password " + "swordfish --verbose",
        f"docker login -u ann -p {WORD}",
        f'get(url, auth=("admin","{WORD}"))',
        f"HTTPBasicAuth('admin', '{WORD}')",
    ],
    "a key or token in an argument": [f"tool --api-key {BODY}"],
    "an assigned password": [
        "export DB_PASSWORD_PROD=" + "vxHfujodoNLAGVfg",
        "DB_PASS_REPLICA=" + "nqundplpiewohnwt",
        f'dbPassword2 = "{WORD}"',
        f"Change password: {WORD}",
        "password = hunter2",
        "  password: swordfish",
        "DB_PASSWORD=swordfish",
        "Password: Summer2026!",
        "The admin password: P@ssw0rd123, until Friday.",
        "password: $uperS3cretX",
        "password: Blue-Falcon-42",
        "Server=db;User Id=sa;Password=k8#Lm2qz;",
        'password = "correct horse battery staple"',
        'SMTP_PASS="(j4!x_Qp9z"',
        '{"password": "correcthorse"}',
        "**Passwort:** Tr0ub4dor",
        f"client_secret: {BODY}",
        'password: str = "Tr0ub4dor"',
        'password = "Größe123!"',
        'password = "Hunter[2]x9"',
        "密码\uff1aTr0ub4dor",
        "<server><password>swordfish</password></server>",
        "<wsse:Password><![CDATA[Tr0ub4dor]]></wsse:Password>",
        '<property name="password" value="swordfish"/>',
    ],
    "an assigned key or token": [
        f"ENCRYPTION_KEY_V2={HEX[:32]}",
        f'SECRET_KEY_PROD = "{BODY}"',
        f"MAILGUN_KEY={HEX[:32]}",
        f"APP_KEY=base64:{BODY}abc=",
        f"SECRET_KEY_BASE={BODY}",
        f"aws_secret_access_key = /{BODY[1:]}",
        f"API key: {BODY}",
        f"aws_secret_access_key = {BODY}",
        f"token='{BODY}'",
        f"<apiKey>\n  {BODY}\n</apiKey>",
        "token: 550e8400-e29b-41d4-a716-446655440321",
        "SECRET_KEY = 'django-insecure-$k(2x!v#m9@q7^z&w4)r8=t1+b5*n3_c6'",
        "Gitea token: " + "3b2ec7f4a9" * 4,
    ],
}
HARMLESS = """\
Fixed in 3b2ec7f4a9d01c55e8b7a6f3d2c1b0a99e8d7c6b, see commit: 3b2ec7f4a9d0.
The commit that renews the token: 3b2ec7f4a9d01c55e8b7a6f3d2c1b0a99e8d7c6b
<password>${env.DB_PASSWORD}</password> <password>DB_PASSWORD</password> <password></password>
<code>login <user> <password> [--verbose]</code> or <kbd>login <password> quietly</kbd>
"postgres://app:<password>@db.internal/app" and <code>https://<token>@git.internal/a</code>
<input name="password" value="{{ old }}"> <token>true</token>
http://[::1]:8080/@me, file://C:/Users/me@work and git+ssh://example.org:shop/cart.git@v1
password = <your password>
PASSWORD=${DB_PASSWORD}
password: changeme
password: unchanged
Password: rotated monthly, kept in the vault.
password: `DB_PASSWORD`
password = os.environ["PASSWORD"]
connect(password=db_password, token=self.token)
secret: k8s/app-secrets
max_tokens = 150000
api_key = "sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
token: YOUR_TOKEN_HERE_1234
AKIAIOSFODNN7EXAMPLE
postgres://user:password@localhost/db and https://user:$PASS@host and http://host:8080/@me
The file starts with -----BEGIN RSA PRIVATE KEY----- and is long.
The task-0123456789abcdef0123456789abcdef01 primary key: user_id_2024_v1
key="-----BEGIN PRIVATE KEY-----\\nXXXX\\nXXXX\\n-----END PRIVATE KEY-----"
Password: argon2id, and the secret: sha256 of the body.
Password: 12-character minimum
token: OAuth2PasswordBearer
secret: arn:aws:secretsmanager:eu-west-1:123456789012:secret:db
POSTGRES_PASSWORD: postgres
密码 password: 保存在密码管理器里
amqp://guest:guest@localhost, postgres://postgres:postgres@db:5432/app and mysql://root:root@127.0.0.1
mongodb://admin:secret@mongo and redis://default:mypassword@cache
password = hashed_value
password = newPassword2
secret = sha256_digest
password = input
password=None, token=refresh_token_v2, api_key=settings.api_key
Password: mandatory
password: configurable
password: forgotten
Password: Required.
Password: case-sensitive
password: minLength=12
password: Optional[str] = None
password: SecretStr
password: z.string().min(8)
password: VARCHAR(255)
Password: 8-64 characters
Password: bcrypt-hashed
Password: see #1234 or ask ops@example.com
Secret: OPS-1234
secret: /run/secrets/db_password
secret: prod/payments/stripe
token: 2026-12-01T10:00:00Z
token: 2026-12-01T10:00:00.123+02:00
token: expires_in=3600
token: 1735689600
token: v2.14.0-beta.1
Token: RS256-signed
token: color-primary-500
api_key: $OPENAI_API_KEY
nextPageToken: CiAKGjBpNDd2Nmp2
"password": "Enter your password", "secret": "Must not be empty."
Change password: settings
ERR_BAD_PASSWORD = "AUTH_401"
SHOW_PASSWORD=toggle
client_secret: projects/1234567/secrets/oauth/versions/3
PASSWORD_RESET_VIEW = "accounts.views.reset" and PASSWORD_MIN_LENGTH=twelve and SECRET_NAME=db-2024-a
CACHE_KEY=3b2ec7f4a9d01c55e8b7a6f3d2c1b0a9 and API_KEY_ID=3b2ec7f4a9d01c55e8b7a6f3d2c1b0a9
Pass the --password option, as in --password PASSWORD or --password "$DB_PASSWORD".
curl -u admin:$TOKEN, curl -u user:password, mysql -u root -p shop and auth=("user", "<password>")
docker run -u 1000:100000 --name mongo -p 27017:27017 mysql -p3306:3306
password = "${env:DB_Pw1}" and password = "{{ .Values.db.pw }}" and password = "%(dbPw)s"
![coverage](https://codecov.io/gh/a/b/badge.svg?token=bRzR3RyOXZ)
"""


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_is_named_by_kind_and_line(kind):
    for text in SECRETS[kind]:
        assert str(find_secret(f"İ title\r\n\r\n{text}\nmore")) == f"{kind} on line 3", text
        assert mask(text).text != text


def test_a_generated_password_with_brackets_does_not_pass_for_a_placeholder_or_code():
    choices = random.Random(0).choices
    passwords = ("".join(choices(string.ascii_letters + string.digits + "()[]{}<>$#%!*-_", k=16)) for _ in range(2000))
    assert sum(not find_secret(f'password = "{each}"') for each in passwords) <= 6


def test_placeholders_prose_and_commit_hashes_pass():
    assert [line for line in HARMLESS.splitlines() if find_secret(line)] == []


def test_an_example_program_may_have_a_toy_password_but_not_a_real_one():
    def fenced(label, value):
        return find_secret(f"```{label}\nconnect({{ password: '{value}' }})\n```\n")

    assert not fenced("js", "letmein")
    assert fenced("js", "Tr0ub4dor") and fenced("js", "winter2026") and fenced("yaml", "letmein")
    assert find_secret("```js\n```\npassword = 'letmein'")
