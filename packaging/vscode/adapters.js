// What differs between the debug adapters.

/**
 * @typedef {Record<string, any>} Configuration One of launch.json.
 * @typedef {(expression: string, context: string) => Promise<string>} Evaluate In the frame that was clicked.
 * @typedef {{ thread: number, level: number }} Place As the adapter has listed that frame.
 * @typedef {object} Adapter
 * @property {(given: Configuration, folder: string) => Configuration} loading The keys that load us.
 * @property {(command: string, evaluate: Evaluate, given: Configuration) => Promise<string>} run
 * @property {(place: Place, evaluate: Evaluate) => Promise<string[]>} selecting The commands that select it.
 */

/** For a word of either debugger. @param {string} text */
const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;

/** @param {string} folder */
const pluginLoad = (folder) => `plugin load ${quoted(`${folder}/libtensorloupe-lldb.so`)}`;

/** @type {Adapter["selecting"]} */
const selectingInLldb = async ({ thread, level }) => [
  `script (lambda p: p.SetSelectedThreadByID(${thread}) and p.selected_thread.SetSelectedFrame(${level}) and None)` +
    "(lldb.debugger.GetSelectedTarget().process)",
];

/** @type {Record<string, Adapter>} */
const adapters = {
  "lldb-dap": {
    loading: (given, folder) => ({ initCommands: [pluginLoad(folder), ...(given.initCommands ?? [])] }),
    run: async (command, evaluate, given) =>
      (await evaluate((given.commandEscapePrefix ?? "`") + command, "repl")).replace(/^\(lldb\) .*\n/, ""),
    selecting: selectingInLldb,
  },

  // CodeLLDB ends the session at a command that fails, and a script does not.
  lldb: {
    loading: (given, folder) => ({
      initCommands: [
        `script lldb.debugger.HandleCommand(${JSON.stringify(pluginLoad(folder))})`,
        ...(given.initCommands ?? []),
      ],
    }),
    run: (command, evaluate) => evaluate(command, "_command"),
    selecting: selectingInLldb,
  },

  cppdbg: {
    loading(given, folder) {
      // That debugger runs on another machine.
      if (given.pipeTransport) return {};
      const texts =
        given.MIMode === "lldb"
          ? [pluginLoad(folder)]
          : ["-enable-pretty-printing", `source ${folder}/tensorloupe-gdb.py`];
      return {
        setupCommands: [
          ...texts.map((text) => ({ text, ignoreFailures: true })),
          ...(given.setupCommands ?? []),
        ],
      };
    },
    run: (command, evaluate) => evaluate(`-exec ${command}`, "repl"),
    // It leaves some frames out of its list, so GDB must say which this is.
    async selecting(_, evaluate) {
      const thread = Number(await evaluate("$_thread", "watch"));
      const level = Number(await evaluate("$_tensor_frame()", "watch"));
      if (Number.isNaN(thread + level))
        throw new Error("the frame cannot be selected; this needs GDB, with its Python");
      return [`thread ${thread}`, `select-frame level ${level}`];
    },
  },
};

module.exports = { adapters, quoted };
