// Reads and works the controls of a page. Only the functions of `pixelfuzz` are called from outside.
"use strict";

/** @typedef {[number, number, number, number]} Box The left, top, right and bottom in the viewport. */
/**
 * @typedef {object} Widget
 * @property {string} role
 * @property {string[]} flags
 * @property {number} depth
 * @property {number[]} area
 * @property {number | null} element
 * @property {string[]} names
 * @property {string} text
 */

Object.assign(globalThis, {
  pixelfuzz: (() => {
    const LONGEST_NAME = 200;
    const LONGEST_TEXT = 4096;
    const MOST_OPTIONS = 100;

    /** @type {Map<string, string>} The role for each of ARIA's roles, and for each tag or type of input. */
    const ROLES = new Map(
      Object.entries({
        button: "button link summary submit reset image file color",
        check: "checkbox switch menuitemcheckbox",
        radio: "radio menuitemradio",
        item: "menuitem",
        row: "option treeitem row",
        field: "textbox searchbox textarea",
        spinner: "spinbutton number",
        combo: "combobox",
        slider: "slider range",
        tab: "tab",
        list: "listbox tree grid",
        canvas: "canvas iframe webview",
      }).flatMap(([role, words]) => words.split(" ").map((word) => [word, role])),
    );

    /** @type {Element[]} The elements of the last reading. */
    let elements = [];

    /** @type {(text: string | null | undefined, length?: number) => string} */
    const cut = (text, length = LONGEST_NAME) =>
      // Half of a surrogate pair would be no text to the reader.
      (text ?? "").slice(0, length).replace(/\p{Surrogate}/gu, "");

    /** @type {(element: Element) => element is HTMLInputElement | HTMLTextAreaElement} */
    const isInput = (element) => element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;

    /** @type {(element: Element) => element is HTMLSelectElement} */
    const isDropDown = (element) => element instanceof HTMLSelectElement && !element.multiple && element.size < 2;

    /** @type {(element: Element) => string} */
    const shownText = (element) => (element instanceof HTMLElement ? element.innerText : (element.textContent ?? ""));

    /** @type {(element: Element, isPointed: boolean) => string | undefined} */
    function roleOf(element, isPointed) {
      let role = ROLES.get(element.getAttribute("role") ?? "");
      if (element instanceof HTMLInputElement) role ??= ROLES.get(element.type) ?? "field";
      if (element instanceof HTMLSelectElement) role ??= isDropDown(element) ? "combo" : "list";
      if (element instanceof HTMLElement && element.isContentEditable) role ??= "field";
      if (element.localName !== "image") role ??= ROLES.get(element.localName);
      if (isPointed || element.matches("a[href], [onclick]:not(body)")) {
        role ??= element.matches("li, tr") ? "row" : "button";
      }
      const opensMenu = ["true", "menu"].includes(element.getAttribute("aria-haspopup") ?? "");
      return opensMenu && (role === "button" || role === "item") ? "menu" : role;
    }

    /** @type {(element: Element, role: string) => string[]} */
    function namesOf(element, role) {
      const ids = (element.getAttribute("aria-labelledby") ?? "").split(" ");
      const label = document.getElementById(ids[0]) ?? /** @type {HTMLInputElement} */ (element).labels?.[0];
      const labelText = [...(label?.childNodes ?? [])].filter((node) => !node.contains(element));
      const hasCaption = !["label", "field", "spinner", "combo", "list", "canvas"].includes(role);
      const isButton = element instanceof HTMLInputElement && role === "button" && element.type !== "file";
      const caption = isButton ? element.value : hasCaption ? shownText(element).trim().split(/[\t\n]/)[0] : "";
      const hints = ["title", "placeholder", "alt"].map((name) => element.getAttribute(name));
      return [
        caption || labelText.map((node) => node.textContent).join("").trim().replace(/:$/, ""),
        element.getAttribute("aria-label") ?? element.querySelector(":scope > img")?.getAttribute("alt"),
        hints.find(Boolean),
        element.id || element.getAttribute("name"),
      ].map((name) => cut(name));
    }

    /** @type {(element: Element) => boolean} */
    const isMasked = (element) =>
      (isInput(element) && element.type === "password") ||
      !["", "none"].includes(getComputedStyle(element).getPropertyValue("-webkit-text-security"));

    /** @type {(element: Element, role: string) => string} */
    function textOf(element, role) {
      if (isMasked(element)) return "";
      if (isDropDown(element)) return element.selectedOptions[0]?.label ?? "";
      if (isInput(element)) return ["field", "spinner", "slider", "combo"].includes(role) ? element.value : "";
      return role === "label" || role === "field" ? shownText(element) : "";
    }

    /** @type {(element: Element, isBlocked: boolean) => string[]} */
    const flagsOf = (element, isBlocked) =>
      Object.entries({
        disabled: element.matches(":disabled, [aria-disabled=true], :is(input, textarea)[readonly]"),
        checked: element.matches(":checked, [aria-checked=true], [aria-selected=true], [aria-pressed=true]"),
        focused: element.matches(":focus"),
        blocked: isBlocked,
        masked: isMasked(element),
      }).flatMap(([flag, holds]) => (holds ? [flag] : []));

    /** @type {(element: Element, clip: Box) => Box | undefined} The part of an element that shows through a box. */
    function boxOf(element, [left, top, right, bottom]) {
      const own = element.getBoundingClientRect();
      [left, top] = [Math.max(left, own.left), Math.max(top, own.top)];
      [right, bottom] = [Math.min(right, own.right), Math.min(bottom, own.bottom)];
      return right - left >= 2 && bottom - top >= 2 ? [left, top, right, bottom] : undefined;
    }

    /** @type {(element: Element, box: Box) => boolean} Whether a click in the middle of a box reaches an element. */
    function isHit(element, [left, top, right, bottom]) {
      const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
      const hit = root.elementFromPoint((left + right) / 2, (top + bottom) / 2);
      return element.contains(hit) || hit?.closest("label")?.control === element;
    }

    function widgets() {
      if (document.hidden || !document.body) return null;
      const scale = devicePixelRatio;
      // A window has its title above the page, and equal borders on the other sides.
      const border = Math.max(0, (outerWidth - innerWidth * scale) / 2);
      const [x, y] = [screenX + border, screenY + outerHeight - innerHeight * scale - border];
      /** @type {Box} */
      const viewport = [0, 0, innerWidth, innerHeight];
      /** @type {Widget[]} */
      const found = [];
      elements = [];

      /** @type {(element: Element, role: string, clip: Box, depth: number) => boolean} */
      function report(element, role, clip, depth) {
        const clipped = boxOf(element, clip);
        const box = clipped ?? boxOf(element, viewport);
        const isReached = box && (role === "label" || role === "list" ? box === clipped : isHit(element, box));
        if (!box || !(clipped || isReached)) return false;
        const area = [x + box[0] * scale, y + box[1] * scale, (box[2] - box[0]) * scale, (box[3] - box[1]) * scale];
        const takesInput = isDropDown(element) || !["menu", "combo"].includes(role);
        found.push({
          role,
          flags: flagsOf(element, !isReached),
          depth,
          area: area.map(Math.round),
          element: takesInput ? elements.push(element) - 1 : null,
          names: namesOf(element, role),
          text: cut(textOf(element, role), LONGEST_TEXT),
        });
        return true;
      }

      /** @type {(element: Element, clip: Box, depth: number, within: string, cursor: string) => void} */
      function visit(element, clip, depth, within, cursor) {
        const style = getComputedStyle(element);
        if (style.display === "none") return;
        const isPointed = style.cursor === "pointer" && cursor !== "pointer" && element.localName !== "label";
        const hasText = [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
        const isCaption = element instanceof HTMLLabelElement && element.control;
        const role = roleOf(element, isPointed) ?? (hasText && !within && !isCaption ? "label" : "");
        const isShown = role && style.visibility === "visible" && report(element, role, clip, depth);
        if (isShown && (role === "field" || isDropDown(element))) return;
        if (style.overflow !== "visible" && element !== document.body) clip = boxOf(element, clip) ?? [0, 0, 0, 0];
        const isClosed = element instanceof HTMLDetailsElement && !element.open;
        const children = [...(element.shadowRoot?.children ?? []), ...element.children];
        const isParent = isShown && role !== "label";
        for (const child of isClosed ? children.filter((one) => one.localName === "summary") : children) {
          visit(child, clip, Math.min(depth + Number(isParent), 100), isParent ? role : within, style.cursor);
        }
      }

      visit(document.body, viewport, 1, "", "");
      // Keys that go to a frame or to a dialog of the browser's may be those of a password.
      const isKnown = found.some(({ role, flags }) => role !== "canvas" && flags.includes("focused"));
      if (!document.hasFocus() || (!isKnown && document.activeElement?.matches(":not(body, canvas)"))) {
        const [area, names] = [[x, y, 2, 2].map(Math.round), ["unread field", "", "", ""]];
        found.push({ role: "label", flags: ["focused", "masked"], depth: 1, area, element: null, names, text: "" });
      }
      return { title: cut(document.title), window: [screenX, screenY, outerWidth, outerHeight], widgets: found };
    }

    /** @type {(index: number) => [string, boolean][]} */
    function entries(index) {
      const list = elements[index];
      const options = isDropDown(list) ? [...list.options].slice(0, MOST_OPTIONS) : [];
      return options.map((option) => [cut(option.label), !option.matches(":disabled")]);
    }

    /** @type {(index: number) => boolean} Any other element may be waiting for the pointer itself. */
    function click(index) {
      const button = elements[index];
      const isPlain = button.matches("button, input:not([type=file], [type=color])");
      if (!(button instanceof HTMLElement && isPlain)) return false;
      const { left, top, width, height } = button.getBoundingClientRect();
      const place = { clientX: left + width / 2, clientY: top + height / 2, view: window, detail: 1 };
      const how = { ...place, bubbles: true, cancelable: true, composed: true, pointerType: "mouse", isPrimary: true };
      /** @type {(type: string, buttons: number) => boolean} */
      const send = (type, buttons) => button.dispatchEvent(new PointerEvent(type, { ...how, buttons, pointerId: 1 }));
      if (send("pointerdown", 1) && send("mousedown", 1)) button.focus();
      for (const type of ["pointerup", "mouseup", "click"]) if (button.isConnected) send(type, 0);
      return true;
    }

    /** @type {(index: number, text: string) => boolean} */
    function replace(index, text) {
      const field = elements[index];
      // The other types of input have keys of their own, or refuse some.
      if (!isInput(field) || !/^(text|textarea|search|password|url|email|tel)$/.test(field.type)) return false;
      field.focus();
      field.select();
      document.execCommand(text ? "insertText" : "delete", false, text);
      return true;
    }

    /** @type {(index: number, label: string) => boolean} */
    function pick(index, label) {
      const list = elements[index];
      const option = isDropDown(list) && [...list.options].find((one) => cut(one.label) === label);
      if (!option || option.matches(":disabled")) return false;
      list.focus();
      if (option.selected) return true;
      option.selected = true;
      for (const type of ["input", "change"]) list.dispatchEvent(new Event(type, { bubbles: true }));
      return true;
    }

    return { widgets, entries, click, replace, pick };
  })(),
});
