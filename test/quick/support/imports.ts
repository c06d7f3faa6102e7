import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";

/** Every static, dynamic and type import of the source files. A relative `target` is resolved from the project's root. */
export const listImports = () =>
  globSync("{cli,components,controllers,tools}/**/*.ts").flatMap((file) => {
    const text = readFileSync(file, "utf8");
    return ts.preProcessFile(text).importedFiles.map(({ fileName, pos }) => ({
      file,
      target: fileName.startsWith(".") ? join(dirname(file), fileName) : fileName,
      isTypeOnly: text.startsWith("import type ", text.lastIndexOf("import", pos)),
    }));
  });
