import { Route, Routes } from "react-router";
import { OneSource } from "./OneSource";
import { SourceList } from "./SourceList";

export default function Sources() {
  return (
    <Routes>
      <Route index element={<SourceList />} />
      <Route path=":name" element={<OneSource />} />
    </Routes>
  );
}
