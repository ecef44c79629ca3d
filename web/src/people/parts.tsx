import type { VNode } from "preact";
import { text } from "../messages.ts";
import { CopyBox } from "../ui/CopyBox.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";

export const MAX_NAME_CHARS = 100;
const MIN_PASSWORD_CHARS = 12;
const MAX_PASSWORD_CHARS = 256;

interface EmailProps {
  initial?: string | null | undefined;
  fixed?: boolean;
}

/** Not `type="email"`, which refuses some real addresses and rewrites others. */
export function EmailField({ initial, fixed }: EmailProps): VNode {
  return (
    <Field
      label={text.signIn.email}
      name="email"
      inputMode="email"
      autocomplete="username"
      autocapitalize="none"
      spellcheck={false}
      defaultValue={initial ?? ""}
      readOnly={fixed ?? false}
      required
    />
  );
}

/** With `optional`, which says what leaving it empty does, it may be left empty. */
export function NewPasswordField({ optional }: { optional?: string | undefined }): VNode {
  return (
    <Field
      label={text.signIn.newPassword}
      hint={[text.signIn.passwordRule(MIN_PASSWORD_CHARS), optional].join(" ")}
      name="password"
      type="password"
      autocomplete="new-password"
      minLength={MIN_PASSWORD_CHARS}
      maxLength={MAX_PASSWORD_CHARS}
      required={!optional}
    />
  );
}

interface SecretProps {
  title: string;
  label: string;
  value: string;
  hint: string;
  onClose(): void;
}

/** A token or link that is shown only once. */
export function SecretDialog({ title, onClose, ...box }: SecretProps): VNode {
  return (
    <Dialog title={title} onClose={onClose}>
      <CopyBox {...box} />
      <div class="actions">
        <button type="button" class="button primary" onClick={onClose}>
          {text.done}
        </button>
      </div>
    </Dialog>
  );
}
