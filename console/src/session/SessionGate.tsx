import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef, type ReactNode } from "react";
import { client, credentials, dataOf } from "@/api/client";
import { queries } from "@/api/queries";
import { Async, Dialog } from "@/ui";
import { SessionContext, type Identity } from "./session";
import { SignInForm, SignInPage } from "./SignIn";

const KEY = ["session"];
const readAgain = () => queries.refetchQueries({ queryKey: KEY });
credentials.onExpired = () => void readAgain();

/** The printed link's code is in the fragment, which no log sees. It is taken out of the history at once. */
function takeLinkCode(): string | null {
  const code = new URLSearchParams(location.hash.slice(1)).get("sign-in");
  if (code) history.replaceState(null, "", location.pathname + location.search);
  return code;
}

async function readSession() {
  const token = takeLinkCode();
  let linkError: unknown;
  if (token)
    await client.POST("/api/v1/auth/token", { body: { token } }).catch((error: unknown) => (linkError = error));
  const session = await dataOf(client.GET("/api/v1/auth/session"));
  credentials.csrfToken = session.identity?.csrf_token ?? "";
  return { ...session, linkError };
}

addEventListener("hashchange", () => location.hash.includes("sign-in=") && void readAgain());

/** When a session ends, the page stays beneath the sign-in, so that no typing is lost. */
export function SessionGate({ children }: { children: ReactNode }) {
  const session = useQuery({ queryKey: KEY, queryFn: readSession });
  const lastKnown = useRef<Identity>(null);
  const me = (lastKnown.current = session.data?.identity ?? lastKnown.current);
  if (!me) {
    return (
      <Async query={session}>
        {({ oidc, linkError }) => <SignInPage oidc={oidc} linkError={linkError} onSignedIn={() => void readAgain()} />}
      </Async>
    );
  }
  const resume = async ({ name, kind }: Identity) => {
    if (name !== me.name || kind !== me.kind) return location.reload();
    await readAgain();
    await queries.invalidateQueries();
  };
  return (
    <SessionContext value={me}>
      {children}
      {session.data && !session.data.identity && (
        <SessionEnded oidc={session.data.oidc} onSignedIn={(identity) => void resume(identity)} />
      )}
    </SessionContext>
  );
}

function SessionEnded({ oidc, onSignedIn }: { oidc: boolean; onSignedIn: (identity: Identity) => void }) {
  // Single sign-on finishes in another tab. If the server cannot be reached, the next focus asks again.
  useEffect(() => {
    const check = () =>
      void readSession().then(
        ({ identity }) => identity && onSignedIn(identity),
        () => {},
      );
    addEventListener("focus", check);
    return () => removeEventListener("focus", check);
  }, [onSignedIn]);
  return (
    <Dialog title="Your session has ended">
      <SignInForm oidc={oidc} onSignedIn={onSignedIn} keepsPage />
    </Dialog>
  );
}
