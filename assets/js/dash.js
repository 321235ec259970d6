// The bridge to Dash's clientside callbacks.

window.dash_clientside ??= {};
dash_clientside.fcdash = {};

/** Implement `ClientsideFunction("fcdash", name)`. */
export function registerCallback(name, callback) {
  dash_clientside.fcdash[name] = callback;
}

export function setProps(componentId, props) {
  dash_clientside.set_props(componentId, props);
}

/** The inputs that triggered the running callback; each has an ID of the form `{[type]: name}`. */
export function getTriggeredInputs() {
  return dash_clientside.callback_context.triggered.map(({ prop_id, value }) => {
    const [[type, name]] = Object.entries(JSON.parse(prop_id.replace(/\.\w+$/, "")));
    return { type, name, value };
  });
}
