import { formatDim, type Port } from "@refinery/ir";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { chooseFiles } from "../ui/choose.ts";
import { Field, NumberField } from "../ui/Field.tsx";
import { Name } from "../ui/Name.tsx";
import { addExports } from "./exports.ts";
import { Offer } from "./Offer.tsx";
import { changePlaceholder, removeExport, toggleAxis, useLift } from "./state.ts";

function Axes({
  port: { name, dtype, shape },
  argument,
}: {
  port: Port;
  argument: number;
}): ReactNode {
  const placeholders = useLift((state) => state.placeholders);
  return (
    <li className="row mono">
      <Name>{name}</Name>
      <span className="muted">{dtype}</span>
      {shape.map((size, axis) => {
        const chosen = placeholders.find(
          (each) => each.argument === argument && each.axis === axis,
        );
        return (
          <button
            key={axis}
            aria-label={`Make axis ${axis} of ${name} a placeholder`}
            aria-pressed={chosen !== undefined}
            disabled={typeof size !== "number"}
            onClick={() => toggleAxis(argument, axis)}
          >
            {formatDim(size)}
            {chosen && ` → ${chosen.name}`}
          </button>
        );
      })}
    </li>
  );
}

export function Placeholders({ ports }: { ports: readonly Port[] }): ReactNode {
  const { placeholders, others, answers, extrapolate } = useLift();
  const own = useStore((state) => state.document.source.name);
  const exports = [{ source: { name: own }, shapes: ports.map(({ shape }) => shape) }, ...others];
  const sizes = exports.map(({ shapes }, k) =>
    Object.fromEntries(
      placeholders.map((each) => [
        each.name,
        each.sizes[k] ?? Number(shapes[each.argument]?.[each.axis] ?? 0),
      ]),
    ),
  );
  // The click says which axis is meant, where several have that size.
  const clicked = placeholders
    .filter(
      (each) =>
        others.length === 0 && sizes[0][each.name] === ports[each.argument]?.shape[each.axis],
    )
    .map(({ name, argument, axis }) => [`arg${argument}.axis${axis}`, name]);
  const request = {
    sizes,
    others: others.map(({ source }) => source),
    answers: { ...Object.fromEntries(clicked), ...answers },
    extrapolate,
  };
  const adding = (
    <p className="row">
      <button onClick={() => chooseFiles(addExports)}>Add exports at other sizes…</button>
      <span className="muted">Odd and even, up to the largest that anyone will need.</span>
    </p>
  );
  return (
    <>
      <p>Click the axis that should become a placeholder. Refinery follows it through the model.</p>
      <ul className="lift-ports">
        {ports.map(
          (port, i) => port.shape.length > 0 && <Axes key={port.name} port={port} argument={i} />,
        )}
      </ul>
      {placeholders.length === 0 ? (
        adding
      ) : (
        <>
          <table className="lift-sizes">
            <thead>
              <tr>
                <th>Export</th>
                {placeholders.map(({ name }, i) => (
                  <th key={i}>
                    <Field
                      patient
                      label={`Name of placeholder ${i + 1}`}
                      value={name}
                      onCommit={(text) =>
                        placeholders.some((other, j) => j !== i && other.name === text.trim())
                          ? `${text} is taken.`
                          : changePlaceholder(i, { name: text.trim() })
                      }
                    />
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {exports.map(({ source }, k) => (
                <tr key={k}>
                  <td>{source.name}</td>
                  {placeholders.map((each, i) => (
                    <td key={i}>
                      <NumberField
                        label={`${each.name} in export ${k + 1}`}
                        value={sizes[k][each.name]}
                        onCommit={(size) =>
                          changePlaceholder(i, { sizes: { ...each.sizes, [k]: size } })
                        }
                      />
                    </td>
                  ))}
                  <td>
                    {k > 0 && (
                      <IconButton
                        icon={X}
                        label={`Remove ${source.name}`}
                        onClick={() => removeExport(k - 1)}
                      />
                    )}
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
          {adding}
          <p>
            <label className="row">
              <input
                type="checkbox"
                checked={extrapolate}
                onChange={({ target }) => useLift.setState({ extrapolate: target.checked })}
              />
              Extrapolate <span className="muted">to sizes that no export can vouch for</span>
            </label>
          </p>
          <Offer
            ask={(worker) => worker.call("lift", "proposeLift", request)}
            choices={[placeholders, others, answers, extrapolate]}
            sizes={sizes[0]}
          />
        </>
      )}
    </>
  );
}
