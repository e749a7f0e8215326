// Reads and writes OTLP with the classes that OpenTelemetry generates from its own schemas.
//
// Each line of input is {"signal", "request": BASE64} or {"signal", "response": OBJECT}, and is
// answered with a line that holds the other form.

const readline = require("node:readline");
const root = require("@opentelemetry/otlp-transformer/build/src/generated/root.js");

function convert({ signal, request, response }) {
  const types = root.opentelemetry.proto.collector[signal].v1;
  const name = signal === "logs" ? "ExportLogsService" : "ExportMetricsService";
  if (response !== undefined) {
    const type = types[name + "Response"];
    return Buffer.from(type.encode(type.fromObject(response)).finish()).toString("base64");
  }
  const type = types[name + "Request"];
  const bytes = Buffer.from(request, "base64");
  const message = type.decode(bytes);
  // Decoding skips a field that the schema does not have, and repairs text that is not UTF-8.
  const size = type.encode(message).finish().length;
  if (size !== bytes.length) throw new Error(`${bytes.length} bytes were read as ${size}`);
  return type.toObject(message, { longs: String, enums: String, arrays: true });
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(JSON.stringify(convert(JSON.parse(line))));
});
