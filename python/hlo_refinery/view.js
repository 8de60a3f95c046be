// The notebook's side of a view. The other is web/src/present/notebook.ts.
function render({ model, el }) {
  const frame = document.createElement("iframe");
  // Models come from strangers, and a notebook's own origin can run code on the kernel.
  frame.sandbox = "allow-scripts";
  frame.title = "Refinery";
  frame.style = `width: 100%; height: ${model.get("height")}px; border: 0`;

  // A frame that the notebook moves loads again, and is told everything anew.
  let isReady = false;
  let isMine = false;
  const tell = (bundle) => {
    const settings = { values: model.get("values"), sizes: model.get("sizes") };
    if (isReady && !isMine) frame.contentWindow?.postMessage({ ...settings, bundle }, "*");
  };
  const hear = ({ source, data }) => {
    if (source !== frame.contentWindow) return;
    if (data === "ready") {
      isReady = true;
      return tell(model.get("_bundle"));
    }
    isMine = true;
    model.set("values", data.values);
    model.set("sizes", data.sizes);
    model.save_changes();
    isMine = false;
  };
  addEventListener("message", hear);
  model.on("change:_bundle", () => tell(model.get("_bundle")));
  model.on("change:values", () => tell());
  model.on("change:sizes", () => tell());
  model.on("change:height", () => (frame.style.height = `${model.get("height")}px`));
  frame.srcdoc = model.get("_page");
  el.append(frame);
  return () => removeEventListener("message", hear);
}

export default { render };
