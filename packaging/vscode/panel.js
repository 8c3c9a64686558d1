// The viewer's page in a panel. Its requests come through here, so a remote connection needs no forwarded port.
const fs = require("node:fs");
const vscode = require("vscode");

class ViewerPanel {
  /** @type {vscode.WebviewPanel | undefined} */
  #panel;
  #url = "";
  /** @type {Map<number, AbortController>} */
  #requests = new Map();
  #extension;

  /** @param {vscode.Uri} extension */
  constructor(extension) {
    this.#extension = extension;
  }

  get isOpen() {
    return Boolean(this.#panel);
  }

  /** @param {string} url */
  show(url) {
    if (this.#panel && url === this.#url) return this.#panel.reveal();
    const viewColumn = this.#panel?.viewColumn ?? vscode.ViewColumn.Beside;
    this.dispose();
    const options = { enableScripts: true, retainContextWhenHidden: true };
    const panel = vscode.window.createWebviewPanel("tensorloupe", "Tensors", viewColumn, options);
    [this.#panel, this.#url] = [panel, url];
    panel.onDidDispose(() => {
      this.#panel = undefined;
      for (const request of this.#requests.values()) request.abort();
    });
    panel.webview.onDidReceiveMessage((message) => this.#relay(message, panel.webview));
    panel.webview.html = this.#page(panel.webview);
  }

  dispose() {
    this.#panel?.dispose();
  }

  /** @param {vscode.Webview} webview */
  #page(webview) {
    /** @param {string} name */
    const file = (name) => vscode.Uri.joinPath(this.#extension, "page", name);
    const policy = `default-src ${webview.cspSource}; img-src data:; base-uri 'none'; form-action 'none'`;
    return fs
      .readFileSync(file("index.html").fsPath, "utf8")
      .replace(
        "<title>",
        `<meta http-equiv="Content-Security-Policy" content="${policy}"><script src="relay.js"></script>$&`,
      )
      .replace(/"(\w+\.(?:js|css))"/g, (_, name) => `"${webview.asWebviewUri(file(name))}"`);
  }

  /** A message without a name gives up its request.
   * @param {{ id: number, name?: string, body?: string }} message @param {vscode.Webview} webview */
  async #relay({ id, name, body }, webview) {
    if (!name) return this.#requests.get(id)?.abort();
    const request = new AbortController();
    this.#requests.set(id, request);
    const bytes = await fetch(this.#url + encodeURIComponent(name), {
      method: "POST",
      body,
      signal: request.signal,
    })
      .then((response) => (response.ok ? response.arrayBuffer() : null))
      .catch(() => null);
    if (this.#requests.get(id) === request) this.#requests.delete(id);
    if (this.#panel?.webview === webview) webview.postMessage({ id, bytes });
  }
}

module.exports = { ViewerPanel };
