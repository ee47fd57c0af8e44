// A real OpenID Connect provider on loopback, with one realm for each test. `../realms.py` drives it.
// Its own pages would fetch a font from the internet, so they are all replaced.
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";

const realms = new Map();
const FORM = `<!doctype html><html lang="en"><title>Provider</title><form method="post">
<label>Account <input name="account"></label> <button>Continue</button> <button name="refuse">Refuse</button>`;

function build(name, realm) {
  const page = (ctx, body) => Object.assign(ctx, { type: "html", body: `<!doctype html>${body}` });
  const provider = new Provider(`${origin}/${name}`, {
    clients: [realm.client],
    clientAuthMethods: [realm.client.token_endpoint_auth_method],
    jwks: { keys: realm.keys },
    cookies: { keys: [name] },
    claims: { openid: ["sub"], profile: ["name", "preferred_username"], groups: ["groups"] },
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 3600, IdToken: 600, Interaction: 3600, Session: 3600 },
    interactions: { url: (_, { uid }) => `/${name}/interaction/${uid}` },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...realm.accounts[sub], sub }) }),
    renderError: (ctx, out) => page(ctx, out.error),
    // By default it sends no logout to a private address. Here it sends none to any other.
    // Its `signal` would give up on a busy node after 2.5 s.
    fetch: (url, { dispatcher, signal, ...options }) =>
      new URL(url).hostname === "127.0.0.1" ? fetch(url, options) : Promise.reject(new Error("not loopback")),
    features: {
      devInteractions: { enabled: false },
      backchannelLogout: { enabled: true },
      rpInitiatedLogout: {
        logoutSource: (ctx, form) =>
          page(ctx, `${form}<button form="op.logoutForm" name="logout" value="yes">Sign out</button>`),
        postLogoutSuccessSource: (ctx) => page(ctx, "Signed out"),
      },
    },
  });
  provider.use(async (ctx, next) => {
    await next();
    if (ctx.status === 200) Object.assign(ctx.body ?? {}, realm.overrides[ctx.path]);
    if (ctx.body?.id_token) realm.issued.push(ctx.body.id_token, ctx.body.access_token);
  });
  return provider;
}

async function interact(provider, request, response) {
  const { prompt, session, params } = await provider.interactionDetails(request, response);
  const finish = (result) => provider.interactionFinished(request, response, result);
  if (prompt.name === "consent") {
    const grant = new provider.Grant({ accountId: session.accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    return finish({ consent: { grantId: await grant.save() } });
  }
  if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(FORM);
  const form = new URLSearchParams(await text(request));
  return finish(form.has("refuse") ? { error: "access_denied" } : { login: { accountId: form.get("account") } });
}

async function configure(name, request, response) {
  const changes = await json(request);
  const realm = realms.get(name) ?? { accounts: {}, overrides: {}, requests: [], issued: [] };
  realms.set(name, Object.assign(realm, changes));
  if (changes.keys || changes.client) realm.provider = build(name, realm);
  response.end(JSON.stringify({ requests: realm.requests, issued: realm.issued }));
}

async function handle(request, response) {
  const [, name, path] = /^\/([^/]*)(.*)/.exec(request.url);
  if (request.method === "PATCH") return configure(name, request, response);
  const realm = realms.get(name);
  if (!realm) return response.writeHead(404).end();
  realm.requests.push(`${path} ${request.headers.referer ?? ""}`);
  if (realm.down) return request.socket.destroy();
  if (realm.refusesBasic && request.headers.authorization?.startsWith("Basic ")) return response.writeHead(401).end();
  if (path.startsWith("/interaction/")) return interact(realm.provider, request, response);
  Object.assign(request, { originalUrl: request.url, url: path });
  return realm.provider.callback()(request, response);
}

const server = createServer((request, response) =>
  handle(request, response).catch((error) => response.writeHead(500).end(String(error))),
);
// Closing an idle connection would race a test's next request on it.
server.keepAliveTimeout = 0;
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const origin = `http://127.0.0.1:${server.address().port}`;
console.log(origin);
// It ends with the process that started it.
process.stdin.on("end", () => process.exit()).resume();
