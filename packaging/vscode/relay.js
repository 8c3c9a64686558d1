// In the panel, before the viewer's page: its requests go to panel.js.
{
  const editor = /** @type {any} */ (globalThis).acquireVsCodeApi();
  /** @type {Map<number, (response: Response) => void>} */
  const waiting = new Map();
  let count = 0;

  globalThis.fetch = (name, options) =>
    new Promise((resolve) => {
      const id = ++count;
      waiting.set(id, resolve);
      options?.signal?.addEventListener("abort", () => editor.postMessage({ id }));
      editor.postMessage({ id, name, body: options?.body });
    });

  addEventListener("message", ({ data }) => {
    waiting.get(data.id)?.(new Response(data.bytes));
    waiting.delete(data.id);
  });
}
