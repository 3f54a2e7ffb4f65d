export { CodeEditor } from "./CodeEditor";
export { problemsOf, type Problem } from "./problems";
