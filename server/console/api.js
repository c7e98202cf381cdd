// Calls to the daemon.  The token is kept for this tab and sent as a header, so no other site can use it.

const KEY = "onefabric-session";
const TIMEOUT_MS = 330_000;

/** @returns {?import("./types.js").Session} */
export function session() {
    return JSON.parse(sessionStorage.getItem(KEY) ?? "null");
}

/** @param {?import("./types.js").Session} value */
export function setSession(value) {
    sessionStorage.setItem(KEY, JSON.stringify(value));
    dispatchEvent(new Event("session"));
}

/**
 * @param {string} method
 * @param {string} path Below /api/v1.
 * @param {object} [body]
 * @returns {Promise<any>} The reply's JSON; for CSV, its text and its warning.
 */
export async function call(method, path, body) {
    const token = session()?.token;
    const reply = await fetch(`api/v1/${path}`, {
        method,
        headers: {"Content-Type": "application/json", ...token && {Authorization: `Bearer ${token}`}},
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch(() => {
        throw new Error("The daemon does not answer. See 'systemctl status onefabricd' on the front-end.");
    });
    const value = reply.headers.get("Content-Type") === "application/json" ? await reply.json()
        : {text: await reply.text(), warning: decodeURIComponent(reply.headers.get("Onefabric-Warning") ?? "")};

    if (reply.status === 401 && token) {
        setSession(null);
    }
    if (!reply.ok) {
        throw new Error(value.error ?? `The request failed with status ${reply.status}.`);
    }
    return value;
}

/** @param {string} path */
export function get(path) {
    return call("GET", path);
}

/** Has the page load and draw itself again. */
export function refresh() {
    dispatchEvent(new Event("refresh"));
}
