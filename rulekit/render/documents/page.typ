// Sets document.json, which pdf.py writes. Strings from it are only ever shown, and never evaluated.
#let content = json("document.json")
#let (ink, soft, faint, accent) = ("#1b1f24", "#5b6470", "#d5d9de", "#1f4e79").map(rgb)
#let mono = "DejaVu Sans Mono"

#set document(title: content.title)
#set page(paper: "a4", margin: (x: 2.5cm, top: 1.8cm, bottom: 2cm))
#set text(font: "DejaVu Sans", size: 8.5pt, fill: ink, ligatures: false)
#set par(spacing: 0.85em, leading: 0.55em)
#show heading.where(level: 1): set text(15pt)
#show heading.where(level: 2): it => block(
  width: 100%, above: 1.5em, below: 0.7em, inset: (bottom: 4pt), stroke: (bottom: 1pt + accent), sticky: true,
  text(12pt, it.body),
)
#show heading.where(level: 3): set text(9.5pt)
#show heading.where(level: 3): set block(above: 1.4em, below: 0.7em)

// A word that no column could hold may be broken anywhere.
#let long = regex("\\S{" + str(content.longest + 1) + ",}")
#let breakable(body) = {
  show long: word => word.text.clusters().map(box).join()
  body
}

#let paragraph(block-data) = {
  let body = breakable(block-data.text)
  if block-data.style == "soft" { par(text(fill: soft, body)) }
  else if block-data.style == "verdict" { block(above: 1.3em, text(13pt, fill: accent, weight: "bold", body)) }
  else if block-data.style == "code" { block(sticky: true, text(8pt, font: mono, body)) }
  else if block-data.style == "notice" {
    block(width: 100%, inset: 5pt, fill: rgb("#faf3ee"), stroke: (left: 3pt + rgb("#b5541c")), body)
  } else { par(body) }
}

#let cell(value) = {
  let (first, ..asides) = value.split("\n")
  breakable(first)
  for aside in asides { linebreak(); text(fill: soft, weight: "regular", breakable(aside)) }
}

#let grid-of(data) = {
  set text(8pt)
  if data.caption != "" { block(sticky: true, below: 0.4em, text(fill: soft, data.caption)) }
  block(breakable: data.rows.len() > 16, table(
    columns: data.widths.map(width => if width == 0 { auto } else { width * 1fr }),
    align: (x, _) => if data.align.at(x) == ">" { right } else { left },
    stroke: (_, _) => (bottom: 0.4pt + faint),
    inset: (left: 0pt, right: 9pt, y: 2.6pt),
    table.header(..data.headings.map(name => text(fill: soft, weight: "bold", cell(name)))),
    ..data.rows.enumerate().map(((at, row)) => row.map(value => table.cell(breakable: false, text(
      fill: if at in data.muted { soft } else { ink },
      weight: if data.has_total and at == data.rows.len() - 1 { "bold" } else { "regular" },
      cell(value),
    )))).flatten(),
  ))
}

#let listing(data) = {
  set text(7.5pt, font: mono)
  grid(
    columns: (2.4em, 1fr), column-gutter: 0.8em, row-gutter: 0.5em, align: (right, left),
    ..data.lines.enumerate(start: data.start).map(((number, line)) => {
      let indent = line.len() - line.trim(" ", at: start).len()
      (text(fill: soft, str(number)), pad(left: calc.min(indent, 24) * 0.6em, breakable(line.trim(" "))))
    }).flatten(),
  )
}

#for sheet in content.sheets {
  page(footer: context text(7.5pt, fill: soft)[#sheet.name #h(1fr) #counter(page).display()], {
    counter(page).update(1)
    for data in sheet.blocks {
      if data.sort == "Heading" { heading(level: data.level, outlined: data.level < 3, breakable(data.text)) }
      else if data.sort == "Paragraph" { paragraph(data) }
      else if data.sort == "Bullets" { list(..data.items.map(breakable)) }
      else if data.sort == "Table" { grid-of(data) }
      else if data.sort == "Figure" { block(image(data.file, width: 100%)) }
      else if data.sort == "Plots" { grid(columns: (1fr, 1fr), ..data.files.map(file => image(file, width: 100%))) }
      else { listing(data) }
    }
  })
}
