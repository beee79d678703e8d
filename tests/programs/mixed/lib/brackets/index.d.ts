export function bracket(text: string): string;
