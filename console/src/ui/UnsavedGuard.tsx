import { useBeforeUnload, useBlocker } from "react-router";
import { Button } from "./Button";
import { Dialog } from "./Dialog";

/** While it is rendered, leaving the page asks first. A page's tabs are in the URL's query. */
export function UnsavedGuard({ isKeptAcrossTabs }: { isKeptAcrossTabs?: boolean }) {
  const blocker = useBlocker(
    ({ currentLocation: from, nextLocation: to }) =>
      from.pathname !== to.pathname || (!isKeptAcrossTabs && from.search !== to.search),
  );
  useBeforeUnload((event) => event.preventDefault());
  if (blocker.state !== "blocked") return null;
  const footer = (
    <>
      <Button onClick={() => blocker.reset()}>Stay</Button>
      <Button variant="danger" onClick={() => blocker.proceed()}>
        Leave
      </Button>
    </>
  );
  return (
    <Dialog title="Leave without saving?" footer={footer} onClose={() => blocker.reset()}>
      <p>Your changes here will be lost.</p>
    </Dialog>
  );
}
