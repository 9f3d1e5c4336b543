// Written by `sidecar connect opencode`, which overwrites any change. `sidecar disconnect opencode` removes it.
import { execFile } from "node:child_process"

const PROGRAM = $sidecar_words
const EDITING_TOOLS = new Set(["edit", "multiedit", "write", "patch", "apply_patch"])
const BLOCKED = 2
const FAILED = "Sidecar could not run its hook, so claims are not checked; see `sidecar doctor`."

export const Sidecar = async ({ directory }) => {
  // Never rejects: a hook that fails says so, and the edit passes.
  const hook = (event, input) =>
    new Promise((resolve) => {
      const [command, ...words] = [...PROGRAM, "hook", event, "--editor", "opencode"]
      const child = execFile(command, words, { cwd: directory, timeout: 10000 }, (error, stdout, stderr) =>
        resolve({ text: error ? FAILED : stdout.trim(), refusal: error?.code === BLOCKED ? stderr.trim() : "" }),
      )
      child.stdin?.on("error", () => {}).end(JSON.stringify({ cwd: directory, ...input }))
    }).catch(() => ({ text: FAILED, refusal: "" }))
  const briefings = new Map()
  const edits = new Map()

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const brief = () => hook("session-start", { session_id: sessionID })
      // The first request can come before the daemon is ready, and its answer stands for the whole session.
      const again = (first) => (first.text && !first.text.startsWith("Sidecar could not") ? first : brief())
      if (!briefings.has(sessionID)) briefings.set(sessionID, brief().then(again))
      const { text } = await briefings.get(sessionID)
      if (text) system.push(text)
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (!EDITING_TOOLS.has(tool)) return
      const input = { session_id: sessionID, tool_name: tool, tool_input: args }
      const { text, refusal } = await hook("before-edit", input)
      if (refusal) throw new Error(refusal)
      edits.set(callID, { input, warning: text })
    },
    "tool.execute.after": async ({ callID }, result) => {
      const edit = edits.get(callID)
      if (!edit) return
      edits.delete(callID)
      const { text } = await hook("after-edit", edit.input)
      result.output = [result.output, ...new Set([edit.warning, text])].filter(Boolean).join("\n\n")
    },
  }
}
