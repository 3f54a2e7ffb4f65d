// The editor, the diff and `useEdit` are heavy, so they are imported from their own files.
export * from "./Button";
export * from "./Code";
export * from "./Dialog";
export * from "./Field";
export * from "./FileDrop";
export * from "./JobProgress";
export * from "./JsonTree";
export * from "./Menu";
export * from "./Page";
export * from "./States";
export * from "./Table";
export * from "./Tabs";
export { toast } from "./Toasts";
