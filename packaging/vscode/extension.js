// Loads tensorloupe into each debug session, and sends its commands from a variable's menu.
const fs = require("node:fs");
const path = require("node:path");
const vscode = require("vscode");
const { adapters, quoted } = require("./adapters.js");
const { ViewerPanel } = require("./panel.js");

/** The frames that each session has listed since its last stop, by their ids.
 * @type {Map<string, Map<number, import("./adapters.js").Place>>} */
const places = new Map();

/** @param {vscode.DebugSession} session @returns {vscode.DebugAdapterTracker} */
function trackFrames(session) {
  const [asked, listed] = [new Map(), new Map()];
  places.set(session.id, listed);
  return {
    onWillReceiveMessage(message) {
      if (message.command === "stackTrace") asked.set(message.seq, message.arguments);
    },
    onDidSendMessage(message) {
      if (message.event === "stopped" && message.body.allThreadsStopped) listed.clear();
      const request = asked.get(message.request_seq);
      asked.delete(message.request_seq);
      let level = request?.startFrame ?? 0;
      for (const frame of (request && message.body?.stackFrames) || [])
        listed.set(frame.id, { thread: request.threadId, level: level++ });
    },
    onWillStopSession: () => void places.delete(session.id),
  };
}

/** Selects the frame that was clicked in the debugger too. Returns a function that runs a command there. */
async function enterFrame() {
  const frame = vscode.debug.activeStackItem;
  const place = frame instanceof vscode.DebugStackFrame && places.get(frame.session.id)?.get(frame.frameId);
  if (!place) throw new Error("no frame is selected; stop the program, and click one");
  const { session, frameId } = frame;
  const adapter = adapters[session.type];
  /** @type {import("./adapters.js").Evaluate} */
  const evaluate = async (expression, context) =>
    (await session.customRequest("evaluate", { expression, context, frameId })).result;
  /** @param {string} command */
  const run = (command) => adapter.run(command, evaluate, session.configuration);
  for (const command of await adapter.selecting(place, evaluate)) await run(command);
  return run;
}

// A debugger would run what follows a new line, or stands in backticks.
const special = /[`\p{Cc}]/u;

/** @param {string | undefined} text */
function plain(text) {
  if (!text) throw new Error("this line has no expression; use the menu of its variable");
  if (special.test(text))
    throw new Error(`${JSON.stringify(text)} has a backtick or a control character; use the debug console`);
  return text;
}

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  const output = vscode.window.createOutputChannel("tensorloupe");
  const panel = new ViewerPanel(context.extensionUri);
  /** @param {string} text */
  const report = (text) => (output.appendLine(text.trimEnd() + "\n"), output.show(true));

  /** @type {Record<string, (operand: string, run: (command: string) => Promise<string>) => Promise<void>>} */
  const commands = {
    async view(operand, run) {
      const said = await run(`tensor-viewer ${operand}`);
      const url = said.match(/^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]+\/$/m);
      if (!url) throw new Error(said);
      panel.show(url[0]);
    },
    statistics: async (operand, run) => report(await run(`tensor-stats ${operand}`)),
    async save(operand, run) {
      const folder = vscode.workspace.workspaceFolders?.[0].uri;
      const file = await vscode.window.showSaveDialog({
        defaultUri: folder && vscode.Uri.joinPath(folder, `${operand.replace(/\W+/g, "_")}.npy`),
      });
      // The dialog has asked whether to overwrite it.
      if (file) report(await run(`tensor-save ${operand} --force --to ${quoted(plain(file.fsPath))}`));
    },
  };
  for (const [name, work] of Object.entries(commands)) {
    const handler = async (/** @type {{ variable: { evaluateName?: string } }} */ { variable }) => {
      try {
        await work(plain(variable.evaluateName), await enterFrame());
      } catch (error) {
        vscode.window.showErrorMessage(`tensorloupe: ${error instanceof Error ? error.message : error}`);
      }
    };
    context.subscriptions.push(vscode.commands.registerCommand(`tensorloupe.${name}`, handler));
  }

  for (const [type, adapter] of Object.entries(adapters)) {
    /** @type {vscode.DebugConfigurationProvider} */
    const provider = {
      resolveDebugConfigurationWithSubstitutedVariables(_, given) {
        const own = path.join(
          context.extensionPath,
          `${process.platform}-${process.arch}`,
          "lib",
          "tensorloupe",
        );
        const folder = vscode.workspace.getConfiguration("tensorloupe").get("folder") || own;
        const isUsable = fs.existsSync(`${folder}`) && !special.test(`${folder}`);
        if (isUsable) return { ...given, ...adapter.loading(given, `${folder}`) };
        report(
          `tensorloupe is not loaded, as ${folder} is missing or has a backtick; build it, and set tensorloupe.folder`,
        );
        return given;
      },
    };
    context.subscriptions.push(
      vscode.debug.registerDebugConfigurationProvider(type, provider),
      vscode.debug.registerDebugAdapterTrackerFactory(type, { createDebugAdapterTracker: trackFrames }),
    );
  }

  // It fails where the program has gone on meanwhile, and the next stop comes here again.
  const follow = () => void (panel.isOpen && enterFrame().catch(() => {}));
  context.subscriptions.push(output, panel, vscode.debug.onDidChangeActiveStackItem(follow));
}

module.exports = { activate };
