"""How often the guard would refuse the Markdown of npm packages and of all that they depend on.

One set is for signing in and for databases, and the other is ordinary.
Every refusal counts, also one for a key that a manual prints in full. Files with the same text count once.
"""

from bench.figures import Figure, require
from sidecar.secrets import find_secret
from sidecar.secrets.values import is_random
from sidecar.text import decode

_PACKAGES = """
    parse-server@9.12.0 firebase-admin@14.7.0 @azure/identity@4.14.1 @azure/cosmos@4.10.1
    @azure/keyvault-secrets@4.12.0 typeorm@1.1.4 @mikro-orm/core@7.2.16 sails@1.5.18 sails-postgresql@5.0.1
    sails-mysql@3.0.1 loopback@3.28.0 loopback-connector-postgresql@9.0.3 loopback-connector-mongodb@8.0.2
    @feathersjs/authentication@5.0.50 @feathersjs/authentication-local@5.0.50
    @feathersjs/authentication-oauth@5.0.50 oidc-provider@9.16.1 auth0@7.1.0 express-openid-connect@3.4.0
    @supabase/supabase-js@2.120.1 @okta/okta-auth-js@8.0.1 keycloak-connect@26.1.1 @node-saml/passport-saml@5.1.1
    @node-oauth/oauth2-server@5.3.1 @hapi/hapi@21.4.15 @hapi/bell@13.2.0 hapi-auth-jwt2@11.0.0 restify@12.0.0
    snowflake-sdk@3.5.0 @elastic/elasticsearch@9.5.1 @google-cloud/spanner@9.1.0 arangojs@10.4.0 rethinkdb@2.4.2
    influx@5.12.0 @clickhouse/client@1.25.0 rxdb@17.6.0 kysely@0.29.10 massive@6.11.3 bullmq@6.9.0 agenda@6.2.6
    verdaccio@6.10.4 node-red@5.0.7 pm2@7.0.4 semantic-release@26.0.2 twilio@6.3.1 ldapts@9.2.0
    passport-ldapauth@3.0.1 amazon-cognito-identity-js@6.3.22
"""
_TOOLS = "jest@30.5.2 eslint@10.17.0 webpack@5.114.4 @babel/core@8.1.9 gatsby@5.16.1"
_ONE_IN = 500


def run(lab):
    yield from _refusals(lab.downloads.npm_packages("manuals", _PACKAGES.split()), "sign-in and database packages")
    yield from _refusals(lab.downloads.npm_packages("tools", _TOOLS.split()), "everyday tools")


def _refusals(folder, kind):
    files = (file for file in folder.rglob("*") if file.suffix.lower() in (".md", ".markdown") and file.is_file())
    texts = {decode(file.read_bytes()) or "": file.relative_to(folder).as_posix() for file in sorted(files)}
    require(len(texts) >= 2 * _ONE_IN, f"The packages have only {len(texts)} Markdown files.")
    refused = {path: secret for text, path in texts.items() if (secret := find_secret(text))}
    worded = [path for path, secret in refused.items() if not is_random(secret.value)]
    yield Figure(
        f"Markdown files of {kind} that the guard refuses",
        f"{len(refused)} of {len(texts):,}",
        f"under 1 in {_ONE_IN}",
        len(refused) * _ONE_IN < len(texts),
        {path: str(secret) for path, secret in refused.items()},
    )
    yield Figure(
        "those refused for a value that does not look generated",
        f"{len(worded)} of {len(texts):,}",
        data={"files": worded},
    )
