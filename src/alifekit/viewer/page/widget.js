// A notebook's side of the viewer: it holds the page in a frame, and passes its messages on.

export default {
  render({ model, el }) {
    const frame = Object.assign(document.createElement("iframe"), { title: "alifekit" });
    frame.style.cssText = "width:100%;height:760px;border:0;border-radius:8px";
    const view = Math.random().toString(36).slice(2); // One widget may be on show twice.
    const fromPage = ({ source, data }) => {
      if (source === frame.contentWindow) model.send({ ...data, id: [view, data.id] });
    };
    const fromKernel = ({ id: [asker, id], status, name }, [data]) => {
      if (asker !== view) return;
      const body = data ? data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength) : null;
      if (id === null) frame.srcdoc = new TextDecoder().decode(body);
      else frame.contentWindow?.postMessage({ id, status, name, body }, "*");
    };
    addEventListener("message", fromPage);
    model.on("msg:custom", fromKernel);
    el.append(frame);
    model.send({ id: [view, null], path: "page" });
    return () => {
      removeEventListener("message", fromPage);
      model.off("msg:custom", fromKernel);
    };
  },
};
