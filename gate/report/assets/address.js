// The view as the address holds it, such as #case=boots&trial=2&view=tree&status=blocks&q=refund.

// Browsers refuse to rewrite the address many times a second, as a held key would.
const ADDRESS_DELAY = 300;

function readAddress(url) {
  return Object.fromEntries(new URLSearchParams(new URL(url).hash.slice(1)));
}

function addressOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

let addressTimer, pendingAddress;

/** Writes `view` to the address, at once unless it was only just written. It adds nothing to the history. */
function writeAddress(view) {
  pendingAddress = addressOf(view);
  const write = () => {
    if (pendingAddress) history.replaceState(null, "", pendingAddress);
    addressTimer = pendingAddress && setTimeout(write, ADDRESS_DELAY);
    pendingAddress = null;
  };
  if (!addressTimer) write();
}

/** Calls `show` with the view in the address, now and whenever a link or the history changes it. */
function followAddress(show) {
  const follow = (url) => {
    pendingAddress = null;
    show(readAddress(url));
  };
  addEventListener("hashchange", (event) => follow(event.newURL));
  // A link to the address that is already shown raises no `hashchange`.
  addEventListener("click", (event) => event.target.closest("a.case-link")?.hash === location.hash && follow(location.href));
  follow(location.href);
}
