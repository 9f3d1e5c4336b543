// Messages that a script puts at the top of a form.

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function tell(form, message, tone) {
  form.querySelector(".told")?.remove();
  const box = element("p", { className: `alert told ${tone}`, role: "alert" });
  const pieces = message.split("`").map((piece, index) => element(index % 2 ? "code" : "span", { textContent: piece }));
  box.appendChild(element("span")).append(...pieces);
  form.prepend(box);
  return box;
}
