import { Menu as MenuIcon } from "lucide-react";
import { Suspense, useState } from "react";
import { Link, NavLink, Outlet } from "react-router";
import { IconButton, Loading } from "@/ui";
import { AccountMenu } from "./AccountMenu";
import logo from "./logo.svg";
import { SECTIONS, useOpens } from "./pages";

export function Layout() {
  const opens = useOpens();
  const [isUnfolded, setUnfolded] = useState(false);
  return (
    <div className="layout">
      <header className="sidebar" data-unfolded={isUnfolded}>
        <div className="row spread">
          <Link to="/" className="brand">
            <img src={logo} alt="" width={24} height={24} /> DFE
          </Link>
          <IconButton
            className="unfold"
            icon={MenuIcon}
            label="Menu"
            aria-expanded={isUnfolded}
            onClick={() => setUnfolded(!isUnfolded)}
          />
        </div>
        <nav aria-label="Pages">
          {Object.entries(SECTIONS).map(([section, pages]) => {
            const open = pages.filter(opens);
            return (
              <section key={section} hidden={!open.length}>
                <span className="eyebrow">{section}</span>
                {open.map(({ path, title, icon: Icon }) => (
                  <NavLink key={path} to={`/${path}`} onClick={() => setUnfolded(false)}>
                    <Icon /> {title}
                  </NavLink>
                ))}
              </section>
            );
          })}
        </nav>
        <AccountMenu />
      </header>
      <main>
        <Suspense fallback={<Loading />}>
          <Outlet />
        </Suspense>
      </main>
    </div>
  );
}
