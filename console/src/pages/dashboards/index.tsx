import { Route, Routes } from "react-router";
import { DashboardList } from "./DashboardList";
import { OneDashboard } from "./OneDashboard";

export default function Dashboards() {
  return (
    <Routes>
      <Route index element={<DashboardList />} />
      <Route path=":name" element={<OneDashboard />} />
    </Routes>
  );
}
