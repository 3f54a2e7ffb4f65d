import "./styles/index.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queries } from "./api/queries";
import { SessionGate } from "./session/SessionGate";
import { App } from "./shell/App";
import { Toasts } from "./ui/Toasts";

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <SessionGate>
        <App />
      </SessionGate>
      <Toasts />
    </QueryClientProvider>
  </StrictMode>,
);
