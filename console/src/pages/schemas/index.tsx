import { Route, Routes } from "react-router";
import { Derive } from "./Derive";
import { OneSchema } from "./OneSchema";
import { SchemaList } from "./SchemaList";

export default function SchemasPage() {
  return (
    <Routes>
      <Route index element={<SchemaList />} />
      <Route path="derive" element={<Derive />} />
      <Route path="*" element={<OneSchema />} />
    </Routes>
  );
}
