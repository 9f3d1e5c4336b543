// The session's cookie holds only below /admin/~KEY. The key is kept in localStorage, which no other port can read or
// write, so that a plain address finds the session and an address with someone else's key is left at once.

const START = /^\/admin(?:\/~([0-9a-f]{32}))?(?=[/?#]|$)/;

function storedKey() {
  try {
    return localStorage.getItem("key");
  } catch {
    return START.exec(location.pathname)[1]; // Storage is switched off.
  }
}

function keyToSignIn() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  try {
    const key = localStorage.getItem("key") ?? Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    localStorage.setItem("key", key);
    return key;
  } catch {
    return ""; // The daemon then makes one.
  }
}

function forgetKey() {
  try {
    localStorage.removeItem("key");
  } catch {
    // Then none was kept.
  }
}

function ownAddress(address) {
  const key = storedKey();
  return address.replace(START, key ? `/admin/~${key}` : "/admin");
}

if ("signedIn" in document.documentElement.dataset && ownAddress(location.pathname) !== location.pathname) {
  document.documentElement.hidden = true;
  location.replace(ownAddress(location.pathname) + location.search + location.hash);
}
