import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  root: "web",
  publicDir: "../public",
  // Relative, so that the site works under any sub-path.
  base: "./",
  plugins: [react()],
  worker: { format: "es" },
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    target: "es2023",
    // Monaco is one large chunk, loaded after the first plot.
    chunkSizeWarningLimit: 4000,
    reportCompressedSize: false,
  },
});
