import { expect, it } from 'vitest';
import { MASK } from '../../src/trace/credentials.js';
import { maskCredentials } from '../../src/trace/mask.js';

/** Made up, and put together here so that no scanner takes this file for a leak. */
const RANDOM = 'aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C2';

/** What stands between « and » must go, and all else must stay. */
const SECRETS = [
  `git clone https://«ghp_${RANDOM}»@github.com/a/b.git`,
  `echo «sk-ant-api03-${RANDOM}», «xoxb-1234-${RANDOM}» and «AKIA${'IOSFODNN7EXAMPLE'}».`,
  `use «eyJ${RANDOM}.eyJ${RANDOM}.${RANDOM}» now`,
  `deploy «wJalrXUtnFEMI/K7MDENG/bPxRfiCY${'EXAMPLEKEY'}»`,
  `-----BEGIN OPENSSH PRIVATE ${'KEY'}-----«\nb3Blbn\nNzaC1\n»-----END OPENSSH PRIVATE KEY-----`,
  `echo "-----BEGIN RSA PRIVATE ${'KEY'}-----«\\nMIIE, cut off»; ls -l`,
  'curl -H "Authorization: Bearer «letmein»" https://x.example',
  "curl -H 'authorization: «letmein»' https://x.example",
  'curl -H "Authorization: token «letmein»" -H "X-Api-Key: «sesame»" x.example',
  'curl -H "X-Auth-Token:«sesame»" x.example',
  "curl -H 'Cookie: «a=1; sid=sesame»' x.example",
  "curl -b '«sid=sesame»' x.example",
  'curl -s -u admin:«hunter2» https://x.example',
  'curl -su "admin:«two words»" https://x.example',
  "curl https://x.example \\\n  --user 'admin:«p@ss:w;rd»'",
  'curl -uadmin:«hunter2» x.example',
  'smbclient //nas/share -U bob%«hunter2»',
  'login --password «hunter2» --verbose',
  'login --api-key=«hunter2» --client-secret "«two words»"',
  'Connect-Thing -Password «hunter2»',
  '["--token", "«hunter2»"]',
  'mysql -u root -p«hunter2» shop',
  "mysqldump -uroot -p'«two words»' shop > dump.sql",
  'sshpass -p «hunter2» ssh -p 2222 host',
  'docker login -u me -p «hunter2» registry.example',
  'redis-cli -h db -a «hunter2» ping',
  'sqlcmd -S db -U sa -P «hunter2»',
  'openssl pkcs12 -passin pass:«hunter2» -in a.p12',
  'echo «hunter2» | sudo -S true',
  'echo "«hunter2»" | docker login -u me --password-stdin',
  'gh secret set DEPLOY --body "«hunter2»"',
  'aws configure set aws_secret_access_key «hunter2»',
  'npm config set //registry.example/:_authToken «hunter2»',
  'kubectl create secret generic db --from-literal=password=«hunter2»',
  'psql postgres://app:«hunter2»@db.example:5432/shop',
  'psql postgres://app:«p@ss#1/x»@db.example/shop',
  'redis://:«hunter2»@cache:6379',
  'app:«hunter2»@tcp(db:3306)/shop',
  'sqlplus scott/«tiger»@orcl',
  '"Server=db;User Id=sa;Password=«hunter2»;"',
  'host=db password=«hunter2» dbname=shop',
  'https://x.example/a?page=2&access_token=«hunter2»&b=1',
  `https://x.example/a?key=«${RANDOM.slice(0, 20)}»`,
  'https://hooks.slack.com/services/«T01/B02/sesame»',
  'PGPASSWORD=«hunter2» psql -h db',
  'export API_TOKEN="«two words»" && make',
  'STRIPE_KEY=«sesame»; run',
  'DB_PASSWORD=«a&b;c»',
  '$env:API_KEY = "«hunter2»"',
  'ConvertTo-SecureString "«hunter2»" -AsPlainText',
  '{"user":"bob","password":"«a \\"b\\" c»","port":5432}',
  'curl -d "{\\"client_secret\\":\\"«hunter2»\\"}" x.example',
  "connect(user='bob', password='«hunter2»')",
  "const apiKey = '«hunter2»';",
  'db:\n  password: «two words»\n  port: 5432',
  '- name: DB_PASSWORD\n  value: «hunter2»',
  '{"name":"API_TOKEN","value":"«hunter2»"}',
  '<password>«hunter2»</password>',
  "CREATE USER bob WITH PASSWORD '«hunter2»';",
  'machine x.example login bob password «hunter2»',
  'password="«hunter2»',
  'get(url, headers={"Authorization": f"Bearer «letmein»"}, auth=("bob", "«hunter2»"))',
  "TOKEN=$'«hunter2»' SECRET_KEY_BASE=«sesame» dbpass=«sesame» password:«sesame»",
  '{"api_keys": ["«sesame»"], "otp":«123456», "passcode":"«sesame»"}',
  'AccountName=shop;AccountKey=«sesame==»',
  'net user bob «hunter2» /add; useradd -p «hunter2» bob; redis-cli AUTH «hunter2»',
  'ALTER USER bob IDENTIFIED BY «hunter2»;',
  `send «SG.${RANDOM.slice(0, 22)}.${RANDOM}» and «ya29.${RANDOM}»`,
  'DB_PASSWORD=«$ecret!x» run',
  'mysql -p«$2b9xQ» shop',
];

it.each(SECRETS)('masks just the credential in %s', (marked) => {
  expect(maskCredentials(marked.replace(/[«»]/g, ''))).toBe(marked.replace(/«[^»]*»/g, MASK));
});

it.each([
  'git checkout 3f786850e387550fdab836ed7e6dc881de23001b && git push -u origin fix/token-refresh',
  'docker run -p 8080:80 -u 1000:1000 app@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08',
  'mkdir -p src/auth && ssh -p 2222 host && mysql -u root -p shop',
  'cat /Users/Dana/Projects/MyApp/Sources/Views/LoginView2.swift',
  'ls /var/folders/zz/Xk2j9QmB7/T/7c1e4b52-3f0a-4d8e-9b67-2a5d90c4e1f3',
  'curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASS" http://localhost:3000/@me',
  `export TOKEN=$(gh auth token) API_KEY="\${API_KEY}" PWD=/home/dev`,
  'docker login --password-stdin --token-file token.txt < pw.txt',
  'login --no-password shop --password --verbose',
  'SSH_KEY=~/.ssh/deploy git fetch git@github.com:a/b.git',
  'grep -rn "password" src | sort --key=2',
  '{"max_tokens":4096,"key":"Enter","auth":true,"token":null}',
  'const token = await getToken(); password: string;',
  'go test -run TestOpenV2PackStreamCloseClosesBodyOnErrEOF',
  'npm run auth:login --bypass checks',
  'secret = process.env.SECRET',
  'npm install @scope/pkg@1.2.3 https://x.example:8443/a@b',
  'git commit -m "Fix the basic auth flow"',
  '"integrity": "sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6+SfaPg=="',
])('leaves %s as it is', (text) => {
  expect(maskCredentials(text)).toBe(text);
});

it.each(['a', 'a=', 'key=', 'token="', 'curl ', 'mysql -', '://a:', '-', 'echo a ', 'A1b/', 'set a', 'a:'])(
  'gets through a long run of %s',
  (piece) => {
    expect(maskCredentials(`${piece.repeat(50_000 / piece.length)}\nPASSWORD=hunter2`)).not.toContain(
      'hunter2',
    );
  },
);
